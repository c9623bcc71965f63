import "./explore.css";
import { useMemo } from "preact/hooks";
import { Icon, Segmented } from "../../kit/controls";
import { formatCount } from "../../kit/format";
import { useLoad } from "../../kit/load";
import { type Params, setParams, useRoute } from "../../kit/route";
import { type Answer, queryInstant, queryRange } from "../../kit/series";
import { Await, Empty } from "../../kit/states";
import { type TimeRange, useTimeRange } from "../../kit/time";
import { TimePicker } from "../../kit/time-picker";
import { Builder } from "./builder";
import { Metrics } from "./metrics";
import { queryOpenTSDB, readSubQuery, type SubQuery } from "./opentsdb";
import { PromQLForm } from "./promql";
import { downloadAnswer, SeriesGraph, SeriesTable } from "./results";

type View = "graph" | "table";

export function ExplorePage() {
  const { params } = useRoute();
  const time = useTimeRange();
  const language = params.get("language") === "opentsdb" ? "opentsdb" : "promql";
  const view = params.get("view") === "table" ? "table" : "graph";
  const expr = params.get("expr") ?? "";
  // Keyed by its text, so that a change of range or view keeps the builder's draft.
  const subQueryText = JSON.stringify(readSubQuery(params));
  const subQuery = useMemo<SubQuery>(() => JSON.parse(subQueryText), [subQueryText]);

  const run = (changes: Params) => {
    const before = location.hash;
    setParams(changes);
    if (location.hash === before) time.refreshNow();
    else setParams({ sort: "", series: "" }, true); // they were chosen in another answer
  };

  const results = () => {
    if (language === "opentsdb") {
      if (!subQuery.metric)
        return <Empty title="Choose a metric">Add a tag filter to draw a line for each value of a tag.</Empty>;
      return (
        <Results
          key={subQueryText}
          view={view}
          time={time}
          ask={(signal) => queryOpenTSDB(subQuery, time.span(), signal)}
        />
      );
    }
    if (!expr) return <Metrics params={params} />;
    const ask = (signal: AbortSignal) =>
      view === "graph" ? queryRange(expr, time.span(), signal) : queryInstant(expr, time.span().end, signal);
    return <Results key={expr} view={view} time={time} ask={ask} />;
  };

  return (
    <>
      <div class="toolbar">
        <h1 class="explore-title">Explore</h1>
        <Segmented
          label="Query language"
          options={{ promql: "PromQL", opentsdb: "OpenTSDB" }}
          value={language}
          onChange={(value) => setParams({ language: value === "promql" ? "" : value })}
        />
        <span class="spacer" />
        <TimePicker time={time} />
      </div>
      <section class="card" aria-label="Query">
        {language === "promql" ? <PromQLForm expr={expr} onRun={run} /> : <Builder query={subQuery} onRun={run} />}
      </section>
      <section class="card stack results" aria-label="Results">
        {results()}
      </section>
    </>
  );
}

function Results({ view, time, ask }: { view: View; time: TimeRange; ask: (signal: AbortSignal) => Promise<Answer> }) {
  const loaded = useLoad(
    async (signal) => {
      const began = performance.now();
      const answer = await ask(signal);
      return { answer, view, millis: Math.round(performance.now() - began) };
    },
    [time.range, view],
    time.tick,
  );
  const data = loaded.data?.view === view ? loaded.data : undefined;

  return (
    <>
      <div class="toolbar">
        <Segmented
          label="View"
          options={{ graph: "Graph", table: "Table" }}
          value={view}
          onChange={(value) => setParams({ view: value === "graph" ? "" : value })}
        />
        <span class="spacer" />
        {data && loaded.loading && <span class="spinner" role="status" aria-label="Loading" />}
        {data && (
          <span class="muted summary">
            {formatCount(data.answer.series.length)} series in {formatCount(data.millis)} ms
          </span>
        )}
        <button
          type="button"
          name="csv"
          disabled={!data?.answer.series.length}
          onClick={() => data && downloadAnswer(data.answer)}
        >
          <Icon name="download" />
          Download CSV
        </button>
      </div>
      {data?.answer.warnings.map((warning) => (
        <p key={warning} class="notice">
          {warning}
        </p>
      ))}
      <Await loaded={{ ...loaded, data }}>
        {({ answer }) => {
          if (answer.series.length === 0) {
            const advice =
              answer.warnings.length > 0
                ? "The note above may say why."
                : "Nothing matches. Check the names, or try another time range.";
            return <Empty title="No data">{advice}</Empty>;
          }
          return view === "graph" ? (
            <SeriesGraph answer={answer} onZoom={time.zoom} />
          ) : (
            <SeriesTable answer={answer} />
          );
        }}
      </Await>
    </>
  );
}
