import "./cardinality.css";
import { api, prometheus } from "../../kit/api";
import { IconButton, Segmented } from "../../kit/controls";
import { useLoad } from "../../kit/load";
import { setParams, useRoute } from "../../kit/route";
import { Await } from "../../kit/states";
import { type TimeRange, useTimeRange } from "../../kit/time";
import { TimePicker } from "../../kit/time-picker";
import { MissingNodes } from "../figures";
import { type Churn, ChurnView } from "./churn";
import { Largest, type Ranking } from "./largest";
import { type Refusal, Refusals } from "./refusals";

const views = { largest: "Largest", churn: "Churn", refused: "Refused points" };

// Counting reads the index, so each view loads only while it is shown.
export function CardinalityPage() {
  const asked = useRoute().params.get("view");
  const view = asked === "churn" || asked === "refused" ? asked : "largest";
  const time = useTimeRange();
  const View = { largest: LoadLargest, churn: LoadChurn, refused: LoadRefusals }[view];
  return (
    <>
      <div class="toolbar">
        <h1 class="cardinality-title">Cardinality</h1>
        <Segmented
          label="View"
          options={views}
          value={view}
          onChange={(value) => setParams({ view: value, refresh: "", reason: "" })}
        />
        <span class="spacer" />
        {view === "largest" ? (
          <TimePicker time={time} />
        ) : (
          <IconButton icon="refresh" label="Refresh now" onClick={time.refreshNow} />
        )}
      </div>
      <View time={time} />
    </>
  );
}

function LoadLargest({ time }: { time: TimeRange }) {
  const ranking = useLoad(
    (signal) => {
      const { start, end } = time.span();
      return prometheus<Ranking>("status/tsdb", {
        params: { limit: 100, start: start / 1000, end: end / 1000 },
        signal,
      });
    },
    [time.range],
    time.tick,
  );
  return <Await loaded={ranking}>{(data) => <Largest ranking={data} range={time.range} />}</Await>;
}

function LoadChurn({ time }: { time: TimeRange }) {
  const churn = useLoad((signal) => api<Churn>("/api/status/churn", { signal }), [], time.tick);
  return <Await loaded={churn}>{(data) => <ChurnView churn={data} />}</Await>;
}

function LoadRefusals({ time }: { time: TimeRange }) {
  const refusals = useLoad(
    (signal) => api<{ refusals: Refusal[]; missing: string[] }>("/api/status/refusals", { signal }),
    [],
    time.tick,
  );
  return (
    <Await loaded={refusals}>
      {(data) => (
        <>
          <MissingNodes nodes={data.missing} />
          <Refusals refusals={data.refusals} />
        </>
      )}
    </Await>
  );
}
