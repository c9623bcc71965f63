import { formatCount, formatTime } from "../../kit/format";
import { setParams, useRoute } from "../../kit/route";
import { Empty } from "../../kit/states";
import { Table } from "../../kit/table";
import { Card } from "./card";
import { ExploreLink, selector } from "./links";

export interface Refusal {
  time: number;
  node: string;
  door: string;
  reason: string;
  /** The first of the refused points, as it was sent. */
  series: string;
  detail: string;
  count: number;
}

/** Where the metric stands in a label set, in JSON, in a telnet line, and before a selector. */
const metricPatterns = [/__name__="([^"\\]+)"/, /"metric":\s*"([^"\\]+)"/, /^put\s+(\S+)/, /^([\w.:]+)\{/];

/** Links to the stored series of the same metric, since the refused one may not exist. */
function Example({ series }: { series: string }) {
  const metric = metricPatterns.map((pattern) => series.match(pattern)?.[1]).find(Boolean);
  return metric ? <ExploreLink text={series} expr={selector("__name__", metric)} /> : <code>{series}</code>;
}

export function Refusals({ refusals }: { refusals: Refusal[] }) {
  const chosen = useRoute().params.get("reason") ?? "";
  if (refusals.length === 0) {
    return (
      <div class="card">
        <Empty title="Nothing has been refused">
          Points that the server turns away are listed here, with the reason.
        </Empty>
      </div>
    );
  }

  const withReason = (reason: string) => refusals.filter((r) => !reason || r.reason === reason);
  const points = (reason: string) => withReason(reason).reduce((sum, r) => sum + r.count, 0);
  const reasons = [...new Set(["", ...refusals.map((r) => r.reason), chosen])].sort();
  const rows = withReason(chosen);
  const manyNodes = new Set(refusals.map((r) => r.node)).size > 1;
  return (
    <Card
      title="Recently refused points"
      note="Since the server started, up to the latest 100 refusals"
      csv={() => [
        ["time", "node", "protocol", "reason", "detail", "example", "points"],
        ...rows.map((r) => [new Date(r.time).toISOString(), r.node, r.door, r.reason, r.detail, r.series, r.count]),
      ]}
    >
      <fieldset class="toolbar reasons" aria-label="Reason">
        {reasons.map((reason) => (
          <button
            key={reason}
            type="button"
            value={reason}
            aria-pressed={reason === chosen}
            onClick={() => setParams({ reason })}
          >
            {reason || "All reasons"}
            <span class="muted">{formatCount(points(reason))}</span>
          </button>
        ))}
      </fieldset>
      <div class="refusals">
        <Table
          rows={rows}
          pageSize={15}
          param="sort-refused"
          columns={[
            { title: "Time", value: (r) => r.time, render: (r) => <time>{formatTime(r.time)}</time> },
            { title: "Protocol", value: (r) => (manyNodes ? `${r.door} on ${r.node}` : r.door) },
            { title: "Reason", value: (r) => r.reason, render: (r) => <span class="badge">{r.reason}</span> },
            {
              title: "Cause and example",
              value: (r) => r.detail,
              render: (r) => (
                <>
                  <p>{r.detail}</p>
                  <Example series={r.series} />
                </>
              ),
            },
            { title: "Points", numeric: true, value: (r) => r.count, render: (r) => formatCount(r.count) },
          ]}
        />
      </div>
    </Card>
  );
}
