import type { ComponentChildren } from "preact";
import { IconButton } from "../../kit/controls";
import { type Cell, downloadCsv } from "../../kit/csv";

interface Props {
  title: string;
  note?: string;
  /** The rows to download, after a row of names. */
  csv: () => Cell[][];
  children: ComponentChildren;
}

export function Card({ title, note, csv, children }: Props) {
  const file = `${title.toLowerCase().replaceAll(" ", "-")}.csv`;
  return (
    <section class="card stack">
      <header class="card-header">
        <div>
          <h2>{title}</h2>
          {note && <p class="muted">{note}</p>}
        </div>
        <IconButton icon="download" label="Download CSV" onClick={() => downloadCsv(file, csv())} />
      </header>
      {children}
    </section>
  );
}
