import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatCount } from "./format";
import { useChoice } from "./route";

export interface Column<Row> {
  title: string;
  /** What the column sorts by and, without render, shows. */
  value: (row: Row) => string | number;
  render?: (row: Row) => ComponentChildren;
  numeric?: boolean;
}

const collator = new Intl.Collator("en", { numeric: true });

function compare(a: string | number, b: string | number): number {
  if (typeof a === "string" || typeof b === "string") return collator.compare(String(a), String(b));
  return Number(Number.isNaN(b)) - Number(Number.isNaN(a)) || Number(a > b) - Number(a < b);
}

/** A table that sorts by any column, and shows a page of rows at a time. */
export function Table<Row>({
  columns,
  rows,
  pageSize = 50,
  param,
}: {
  columns: Column<Row>[];
  rows: Row[];
  pageSize?: number;
  /** The URL's parameter for the order: a column's number, from 1, which is negative to descend. */
  param?: string;
}) {
  const [order, setOrder] = useChoice(param);
  const [sortedBy, sign] = [Math.abs(Number(order)) - 1, Math.sign(Number(order))];
  const [wantedPage, setPage] = useState(0);
  const sorted = useMemo(() => {
    const value = columns[sortedBy]?.value;
    return value ? rows.toSorted((a, b) => sign * compare(value(a), value(b))) : rows;
  }, [rows, columns, order]);
  const pages = Math.ceil(rows.length / pageSize);
  const page = Math.max(0, Math.min(wantedPage, pages - 1));
  const shown = sorted.slice(page * pageSize, (page + 1) * pageSize);

  const sortBy = (column: number) => {
    setOrder(String((column + 1) * (sortedBy === column ? -sign : columns[column]?.numeric ? -1 : 1)));
    setPage(0);
  };
  const direction = (column: number) => (sortedBy !== column ? undefined : sign > 0 ? "ascending" : "descending");

  return (
    <div class="table">
      <div class="table-scroll">
        <table>
          <thead>
            <tr>
              {columns.map(({ title, numeric }, i) => (
                <th key={i} class={numeric ? "numeric" : undefined} aria-sort={direction(i)}>
                  <button type="button" onClick={() => sortBy(i)}>
                    {title}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, r) => (
              <tr key={r}>
                {columns.map(({ value, render = value, numeric }, i) => (
                  <td key={i} class={numeric ? "numeric" : undefined}>
                    {render(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pages > 1 && (
        <div class="toolbar pager">
          <span class="muted">
            {formatCount(page * pageSize + 1)}–{formatCount(page * pageSize + shown.length)} of{" "}
            {formatCount(rows.length)}
          </span>
          <button type="button" disabled={page === 0} onClick={() => setPage(page - 1)}>
            Previous
          </button>
          <button type="button" disabled={page === pages - 1} onClick={() => setPage(page + 1)}>
            Next
          </button>
        </div>
      )}
    </div>
  );
}
