import { useMemo } from "preact/hooks";
import { formatCount, formatTime, formatValue } from "../../kit/format";
import { Empty } from "../../kit/states";
import { type Column, Table } from "../../kit/table";
import type { Span } from "../../kit/time";
import { Figure, Share } from "../figures";
import { type Coloring, NodeName } from "./colors";
import {
  type Change,
  changesOf,
  concentration,
  endText,
  type Frame,
  hasGap,
  type Measure,
  meanRate,
  nodesOf,
  type Region,
  recentRegions,
  recentSeconds,
  startText,
  total,
} from "./frames";
import { HeatMap } from "./heat-map";

interface Props {
  table: string;
  /** At least one. */
  frames: Frame[];
  span: Span;
  coloring: Coloring;
  onZoom: (span: Span) => void;
}

const plural = (count: number, noun: string) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share: number) => `${Number((100 * share).toPrecision(2))}%`;

/** One table's heat map, with its regions, nodes and changes below. */
export function TableLoad({ table, frames, span, coloring, onZoom }: Props) {
  const changes = useMemo(() => changesOf(frames), [frames]);
  const regions = useMemo(() => recentRegions(frames), [frames]);
  const last = frames.at(-1) as Frame;
  const nodes = nodesOf([last]);
  const measure = coloring.by === "nodes" ? "writes" : coloring.by;
  const busiest = concentration(frames, measure);
  const node = (name: string) => <NodeName node={name} coloring={coloring} />;
  const loadOn = (name: string) => regions.filter((r) => r.node === name);

  return (
    <>
      <section class="card stack" aria-label={`Load on ${table}`}>
        <div class="toolbar">
          <h2 class="table-name">{table}</h2>
          <span class="muted">
            {plural(regions.length, "region")} on {plural(nodes.length, "node")},{" "}
            {formatValue(total(regions, "bytes"), "bytes")}
          </span>
        </div>
        <div class="figures plain">
          <Figure title="Mean writes" value={formatValue(meanRate(frames, "writes"))} note="cells/s" />
          <Figure title="Mean reads" value={formatValue(meanRate(frames, "reads"))} note="cells/s" />
          <Figure
            title={`${measure === "writes" ? "Writes" : "Reads"} on the busiest region`}
            value={busiest ? percent(busiest) : "–"}
            note={busiest ? `even is ${percent(1 / regions.length)}` : `no ${measure}`}
          />
        </div>
        <HeatMap frames={frames} changes={changes} span={span} coloring={coloring} onZoom={onZoom} />
        {frames.some(hasGap) && (
          <p class="muted">
            Blank cells have no record, and are not in the figures: the region was moving, or its node has stopped
            since.
          </p>
        )}
      </section>
      <div class="regions-detail">
        <section class="card stack regions-now">
          <div class="toolbar">
            <h2>Regions, busiest first</h2>
            <span class="muted">
              At {formatTime(last.time)}, with their rates over {recentSeconds} s
            </span>
          </div>
          <Table
            param="sort-regions"
            rows={regions.toSorted((a, b) => b[measure] - a[measure])}
            pageSize={10}
            columns={[
              { title: "From", value: (r) => regions.indexOf(r), render: (r) => <code>{startText(r.start)}</code> },
              { title: "To", value: (r) => regions.indexOf(r), render: (r) => <code>{endText(r.end)}</code> },
              ...(nodes.length > 1
                ? [{ title: "Node", value: (r: Region) => r.node, render: (r: Region) => node(r.node) }]
                : []),
              ...loadColumns((r: Region) => [r], measure, total(regions, measure)),
            ]}
          />
        </section>
        <section class="card stack regions-changes">
          <h2>Splits, merges and moves</h2>
          {changes.length > 0 ? (
            <Table
              param="sort-changes"
              rows={changes.toReversed()}
              pageSize={10}
              columns={[
                {
                  title: "Time",
                  value: (c) => c.frame.time,
                  render: (c) => <time title={formatTime(c.frame.time)}>{formatTime(c.frame.time).slice(11)}</time>,
                },
                { title: "Change", value: (c) => c.kind, render: describe },
              ]}
            />
          ) : (
            <Empty title="None in this range" />
          )}
        </section>
        {nodes.length > 1 && (
          <section class="card stack regions-nodes">
            <h2>Nodes</h2>
            <Table
              param="sort-nodes"
              rows={nodes}
              pageSize={10}
              columns={[
                { title: "Node", value: (name) => name, render: node },
                { title: "Regions", numeric: true, value: (name) => loadOn(name).length },
                ...loadColumns(loadOn, measure, total(regions, measure)),
              ]}
            />
          </section>
        )}
      </div>
    </>
  );
}

/** The columns of a row that stands for some regions. */
function loadColumns<Row>(regionsOf: (row: Row) => Region[], measure: Measure, whole: number): Column<Row>[] {
  const sum = (title: string, of: Measure | "bytes"): Column<Row> => ({
    title,
    numeric: true,
    value: (row) => total(regionsOf(row), of),
    render: (row) => formatValue(total(regionsOf(row), of), of === "bytes" ? "bytes" : "/s"),
  });
  return [
    sum("Writes", "writes"),
    sum("Reads", "reads"),
    sum("Size", "bytes"),
    {
      ...sum(`Share of ${measure}`, measure),
      render: (row) => <Share part={total(regionsOf(row), measure)} whole={whole} />,
    },
  ];
}

function describe({ kind, key, region, from }: Change) {
  const where = <code>{startText(key)}</code>;
  switch (kind) {
    case "split":
      return <>Split at {where}</>;
    case "merge":
      return <>Merged at {where}</>;
    case "move":
      return (
        <>
          {where} moved {from && `from ${from}`} to {region.node}
        </>
      );
  }
}
