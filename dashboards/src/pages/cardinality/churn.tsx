import { useMemo } from "preact/hooks";
import { Chart } from "../../kit/chart";
import { formatCount, formatTime } from "../../kit/format";
import type { Answer } from "../../kit/series";
import { Empty } from "../../kit/states";
import { Table } from "../../kit/table";
import { MissingNodes, Share } from "../figures";
import { Card } from "./card";
import { countMetric, ExploreLink } from "./links";

export interface Churn {
  /** Series made in each minute, by its end. */
  created: { time: number; count: number }[];
  /** The nodes whose part of `created` is unknown. */
  missing: string[];
  /** Of each metric's series, those written since `since` and not in the day before. */
  metrics: { name: string; created: number; total: number }[];
  since: number;
}

const minute = 60e3;

export function ChurnView({ churn: { created, missing, metrics, since } }: { churn: Churn }) {
  const answer = useMemo((): Answer => {
    const times = created.map(({ time }) => time - minute);
    const end = (times.at(-1) ?? Date.now()) + minute / 2;
    const series = [{ name: "New series", labels: {}, times, values: created.map(({ count }) => count) }];
    return {
      start: Math.min((times[0] ?? end) - minute / 2, end - 30 * minute),
      end,
      step: minute,
      series,
      warnings: [],
    };
  }, [created]);
  return (
    <>
      <MissingNodes nodes={missing} />
      <Card
        title="New series per minute"
        note="Since the server started, for up to a day"
        csv={() => [
          ["minute", "new series"],
          ...created.map((c) => [new Date(c.time - minute).toISOString(), c.count]),
        ]}
      >
        <Chart answer={answer} height={200} fromZero bars />
      </Card>
      <Card
        title="Metrics with the most new series"
        note={`Written since ${formatTime(since)}, and not in the day before`}
        csv={() => [["metric", "new series", "all series"], ...metrics.map((m) => [m.name, m.created, m.total])]}
      >
        {metrics.length > 0 ? (
          <Table
            rows={metrics}
            pageSize={10}
            param="sort-churn"
            columns={[
              {
                title: "Metric",
                value: (m) => m.name,
                render: (m) => <ExploreLink text={m.name} expr={countMetric(m.name)} range="24h" />,
              },
              { title: "New series", numeric: true, value: (m) => m.created, render: (m) => formatCount(m.created) },
              { title: "All series", numeric: true, value: (m) => m.total, render: (m) => formatCount(m.total) },
              {
                title: "Share that is new",
                numeric: true,
                value: (m) => m.created / m.total,
                render: (m) => <Share part={m.created} whole={m.total} />,
              },
            ]}
          />
        ) : (
          <Empty title="No churn">No series has appeared in this time.</Empty>
        )}
      </Card>
    </>
  );
}
