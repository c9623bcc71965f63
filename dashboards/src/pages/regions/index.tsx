import "./regions.css";
import { useMemo } from "preact/hooks";
import { api } from "../../kit/api";
import { Segmented } from "../../kit/controls";
import { useLoad } from "../../kit/load";
import { setParams, useRoute } from "../../kit/route";
import { Await, Empty } from "../../kit/states";
import { useTheme } from "../../kit/theme";
import { parseDuration, type Span, type TimeRange, useTimeRange } from "../../kit/time";
import { TimePicker } from "../../kit/time-picker";
import { MissingNodes } from "../figures";
import type { Coloring } from "./colors";
import { type Frame, hotRate, nodesOf } from "./frames";
import { TableLoad } from "./table-load";

interface History {
  /** All that there are. */
  tables: string[];
  table: string;
  frames: Frame[];
  /** The nodes that did not answer. */
  missing: string[];
}

const colorings = { writes: "Writes", reads: "Reads", nodes: "Nodes" };

async function loadHistory(table: string, time: TimeRange, signal: AbortSignal): Promise<History> {
  const { start, end } = time.span();
  const history = await api<History>("/api/admin/heatmap", { params: { table, since: start }, signal });
  // A live view keeps the newest frames even if the browser's clock is behind the server's.
  if (parseDuration(time.range)) return history;
  return { ...history, frames: history.frames.filter((frame) => frame.time - frame.span < end) };
}

export function RegionsPage() {
  const { params } = useRoute();
  const time = useTimeRange("5m", "5s");
  const table = params.get("table") ?? "tsdb";
  const compare = params.get("compare") ?? "";
  const show = params.get("show");
  const by = show === "reads" || show === "nodes" ? show : "writes";
  const histories = useLoad(
    (signal) => Promise.all([table, ...(compare ? [compare] : [])].map((name) => loadHistory(name, time, signal))),
    [table, compare, time.range],
    time.tick,
  );
  const options = (chosen: string) =>
    [...new Set([...(histories.data?.[0]?.tables ?? []), chosen])].filter(Boolean).map((name) => (
      <option key={name} value={name}>
        {name}
      </option>
    ));

  return (
    <>
      <div class="toolbar">
        <h1 class="regions-title">Regions</h1>
        <select
          name="table"
          aria-label="Table"
          value={table}
          onChange={(e) => setParams({ table: e.currentTarget.value })}
        >
          {options(table)}
        </select>
        <select
          name="compare"
          aria-label="Table to compare with"
          value={compare}
          onChange={(e) => setParams({ compare: e.currentTarget.value })}
        >
          <option value="">{compare ? "No comparison" : "Compare with…"}</option>
          {options(compare)}
        </select>
        <Segmented label="Colour by" options={colorings} value={by} onChange={(value) => setParams({ show: value })} />
        <span class="spacer" />
        <TimePicker time={time} />
      </div>
      <p class="muted">
        Each row is a range of keys. Load that gathers in one row at a time is a hot spot; salted keys spread it over
        all rows.
      </p>
      <Await loaded={histories}>{(data) => <SideBySide histories={data} by={by} onZoom={time.zoom} />}</Await>
    </>
  );
}

/** Shows tables on the same scales of time and colour. */
function SideBySide({
  histories,
  by,
  onZoom,
}: {
  histories: History[];
  by: Coloring["by"];
  onZoom: (span: Span) => void;
}) {
  const theme = useTheme();
  const { span, coloring } = useMemo(() => {
    const all = histories.flatMap(({ frames }) => frames);
    const peak = by === "nodes" ? 0 : Math.max(...histories.map(({ frames }) => hotRate(frames, by)));
    return {
      span: { start: Math.min(...all.map((f) => f.time - f.span)), end: Math.max(...all.map((f) => f.time)) },
      coloring: { by, peak, nodes: nodesOf(all), theme },
    };
  }, [histories, by, theme]);

  return (
    <>
      <MissingNodes nodes={[...new Set(histories.flatMap(({ missing }) => missing))]} />
      <div class="regions-tables">
        {histories.map(({ tables, table, frames }, i) => (
          <div key={`${i} ${table}`} class="regions-table">
            {frames.length > 0 ? (
              <TableLoad table={table} frames={frames} span={span} coloring={coloring} onZoom={onZoom} />
            ) : (
              <div class="card">
                {tables.includes(table) ? (
                  <Empty title={`No load on ${table} was recorded in this range`}>
                    A server keeps the load since it started, for up to a day.
                  </Empty>
                ) : (
                  <Empty title={`There is no table named ${table}`}>Choose another from the list above.</Empty>
                )}
              </div>
            )}
          </div>
        ))}
      </div>
    </>
  );
}
