import { exactValue } from "./format";

export type Cell = string | number | null | undefined;

// A spreadsheet may split at a semicolon, tab or line break whatever the quoting, so a cell can start after any of them.
const formulaStart = /(^|[;\t\r\n])(?=[ "\u00a0]*[=+\-@＝＋－＠])/g;

function field(cell: Cell): string {
  if (typeof cell === "number") return exactValue(cell).replace("+Inf", "Inf").replace("-Inf", "'-Inf");
  return cell ? `"${cell.replace(formulaStart, "$1'").replaceAll('"', '""')}"` : "";
}

/** Saves rows as a CSV file. Text that a spreadsheet would take for a formula gets an apostrophe before it. */
export function downloadCsv(name: string, rows: Iterable<Cell[]>) {
  const lines = Array.from(rows, (row) => `${row.map(field).join(",")}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60e3);
}
