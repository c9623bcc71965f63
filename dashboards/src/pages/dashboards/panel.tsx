import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Chart } from "../../kit/chart";
import { formatValue } from "../../kit/format";
import { useLoad } from "../../kit/load";
import { href } from "../../kit/route";
import { type Answer, queryInstant, queryRange, type Series } from "../../kit/series";
import { Await } from "../../kit/states";
import { Table } from "../../kit/table";
import type { TimeRange } from "../../kit/time";
import type { Panel } from "./model";
import { type Choice, expand } from "./variables";

const maxStats = 12;

interface Props {
  panel: Panel;
  choices: Choice[];
  time: TimeRange;
  /** The URL's parameter for a graph's chosen series, or a table's order. */
  param?: string;
  /** Controls to show in place of the link to Explore. */
  children?: ComponentChildren;
}

export function PanelCard({ panel, choices, time, param, children }: Props) {
  const expr = expand(panel.query, choices, time.span());
  const graph = panel.kind === "graph";
  const loaded = useLoad(
    (signal) => (graph ? queryRange(expr, time.span(), signal) : queryInstant(expr, time.span().end, signal)),
    [expr, graph, time.range],
    time.tick,
  );
  // An answer stays while the next one loads, but one for an instant cannot be graphed.
  const answer = graph && !loaded.data?.step ? { ...loaded, data: undefined } : loaded;
  return (
    <section
      class={`card panel panel-${panel.kind}`}
      style={{ "--width": String(panel.width) }}
      aria-busy={answer.loading}
    >
      <header>
        <h2 title={expr}>{panel.title || panel.query}</h2>
        {children ?? (
          <a class="panel-explore" href={href("explore", { expr, range: time.range })}>
            Explore
          </a>
        )}
      </header>
      <Await loaded={answer}>
        {(data) => (
          <>
            <Body panel={panel} answer={data} time={time} param={param} />
            {data.warnings.map((warning) => (
              <p key={warning} class="notice">
                {warning}
              </p>
            ))}
          </>
        )}
      </Await>
    </section>
  );
}

function legendOf({ name, labels }: Series, template: string): string {
  const filled = template.replace(
    /\{\{\s*(.+?)\s*\}\}/g,
    (_, label: string) => (Object.hasOwn(labels, label) && labels[label]) || "",
  );
  return filled.trim() || name;
}

function Body({
  panel: { kind, legend, unit, title },
  answer,
  time,
  param,
}: {
  panel: Panel;
  answer: Answer;
  time: TimeRange;
  param?: string;
}) {
  const named = useMemo(() => {
    const name = (series: Series) => legendOf(series, legend).replace(/^\{\}$/, () => title || "Value");
    const series = answer.series.map((one) => ({ ...one, name: name(one) }));
    // Only an instant's series have an order of their own, such as sort_desc's.
    if (answer.step) series.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    return { ...answer, series };
  }, [answer, legend, title]);
  const { series } = named;
  const last = ({ values }: Series) => values.at(-1) ?? Number.NaN;

  if (series.length === 0) return <div class="state">No data</div>;
  switch (kind) {
    case "graph":
      return <Chart answer={named} unit={unit} height={190} fromZero onZoom={time.zoom} param={param} />;
    case "stat":
      return (
        <div class="stats">
          {series.slice(0, maxStats).map((one, i) => (
            <div key={i}>
              <strong>{formatValue(last(one), unit)}</strong>
              {(series.length > 1 || legend) && <p class="muted">{one.name}</p>}
            </div>
          ))}
          {series.length > maxStats && <p class="muted">and {series.length - maxStats} more</p>}
        </div>
      );
    case "table":
      return (
        <Table
          rows={series}
          pageSize={6}
          param={param}
          columns={[
            { title: "Series", value: (one) => one.name },
            { title: "Value", numeric: true, value: last, render: (one) => formatValue(last(one), unit) },
          ]}
        />
      );
  }
}
