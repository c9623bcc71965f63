import { useMemo } from "preact/hooks";
import { Chart } from "../../kit/chart";
import { type Cell, downloadCsv } from "../../kit/csv";
import { exactValue, formatCount, formatTime } from "../../kit/format";
import type { Answer, Series } from "../../kit/series";
import { type Column, Table } from "../../kit/table";
import type { Span } from "../../kit/time";

/** Past this many label names, a column for each would be unreadable. */
const maxLabelColumns = 10;

const labelNames = (series: Series[]) =>
  [...new Set(series.flatMap(({ labels }) => Object.keys(labels)))].sort(
    (a, b) => Number(b === "__name__") - Number(a === "__name__") || (a < b ? -1 : 1),
  );

// A series may lack a label that is named like one of Object's members.
const label = ({ labels }: Series, name: string) => (Object.hasOwn(labels, name) ? (labels[name] as string) : "");

function columnsFor(series: Series[]): Column<Series>[] {
  const names = labelNames(series);
  const columns: Column<Series>[] =
    names.length > maxLabelColumns
      ? [{ title: "Series", value: ({ name }) => name }]
      : names.map((name) => ({ title: name === "__name__" ? "Metric" : name, value: (row) => label(row, name) }));
  const last = (list: number[]) => list.at(-1) as number;
  if (series.some(({ times }) => times.length > 1)) {
    columns.push({
      title: "Points",
      numeric: true,
      value: (s) => s.times.length,
      render: (s) => formatCount(s.times.length),
    });
  }
  return [
    ...columns,
    { title: "Time", numeric: true, value: (s) => last(s.times), render: (s) => formatTime(last(s.times)) },
    { title: "Value", numeric: true, value: (s) => last(s.values), render: (s) => exactValue(last(s.values)) },
  ];
}

export function SeriesGraph({ answer, onZoom }: { answer: Answer; onZoom: (span: Span) => void }) {
  const blank = answer.series.filter(({ values }) => !values.some(Number.isFinite)).length;
  return (
    <>
      {blank > 0 && <p class="notice">{formatCount(blank)} series cannot be drawn: every value is NaN or infinite.</p>}
      <Chart answer={answer} height={420} onZoom={onZoom} param="series" />
    </>
  );
}

/** Lists each series with its last point. */
export function SeriesTable({ answer }: { answer: Answer }) {
  const columns = useMemo(() => columnsFor(answer.series), [answer]);
  return <Table columns={columns} rows={answer.series} param="sort" />;
}

function* pointRows({ series }: Answer): Generator<Cell[]> {
  const names = labelNames(series);
  yield ["time", ...names, "value"];
  for (const one of series) {
    const labels = names.map((name) => label(one, name));
    for (const [i, time] of one.times.entries()) yield [new Date(time).toISOString(), ...labels, one.values[i]];
  }
}

/** Saves every point of every series, whether drawn or not. */
export function downloadAnswer(answer: Answer) {
  downloadCsv(`halite-${formatTime(answer.end).replace(/\W/g, "-")}.csv`, pointRows(answer));
}
