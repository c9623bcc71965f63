import { formatCount, formatTime, formatValue } from "../../kit/format";
import { Empty } from "../../kit/states";
import { type Column, Table } from "../../kit/table";
import { Figure, Share } from "../figures";
import { Card } from "./card";
import { countMetric, countPair, countValues, ExploreLink } from "./links";

interface Count {
  name: string;
  value: number;
}

export interface Ranking {
  headStats: { numSeries: number; numLabelPairs: number; minTime: number; maxTime: number };
  seriesCountByMetricName: Count[];
  seriesCountByLabelValuePair: Count[];
  labelValueCountByLabelName: Count[];
  memoryInBytesByLabelName: Count[];
}

export function Largest({ ranking, range }: { ranking: Ranking; range: string }) {
  const { numSeries, numLabelPairs, minTime, maxTime } = ranking.headStats;
  if (numSeries === 0) {
    return (
      <div class="card">
        <Empty title="No series in this range">Write some samples, or choose a longer range.</Empty>
      </div>
    );
  }

  const link = (title: string, query: (name: string) => string): Column<Count> => ({
    title,
    value: (row) => row.name,
    render: (row) => <ExploreLink text={row.name} expr={query(row.name)} range={range} />,
  });
  const amount = (title: string, format: (value: number) => string = formatCount): Column<Count> => ({
    title,
    numeric: true,
    value: (row) => row.value,
    render: (row) => format(row.value),
  });
  const share: Column<Count> = { ...amount("Share"), render: (row) => <Share part={row.value} whole={numSeries} /> };
  const card = (id: string, title: string, rows: Count[], columns: Column<Count>[]) => (
    <Card
      title={title}
      csv={() => [columns.slice(0, 2).map((c) => c.title.toLowerCase()), ...rows.map((r) => [r.name, r.value])]}
    >
      <Table rows={rows} columns={columns} pageSize={10} param={`sort-${id}`} />
    </Card>
  );
  const [metric] = ranking.seriesCountByMetricName;
  const [label] = ranking.labelValueCountByLabelName;
  return (
    <>
      <div class="figures">
        <Figure title="Series" value={formatCount(numSeries)} note="with samples in the range" />
        <Figure title="Label pairs" value={formatCount(numLabelPairs)} note="distinct names with their values" />
        {metric && <Figure title="Most series of one metric" value={formatCount(metric.value)} note={metric.name} />}
        {label && <Figure title="Most values of one label" value={formatCount(label.value)} note={label.name} />}
      </div>
      <div class="cardinality-grid">
        {card("metrics", "Metrics with the most series", ranking.seriesCountByMetricName, [
          link("Metric", countMetric),
          amount("Series"),
          share,
        ])}
        {card("labels", "Labels with the most values", ranking.labelValueCountByLabelName, [
          link("Label", countValues),
          amount("Values"),
        ])}
        {card("pairs", "Label pairs on the most series", ranking.seriesCountByLabelValuePair, [
          link("Pair", countPair),
          amount("Series"),
          share,
        ])}
        {card("bytes", "Labels that take the most bytes", ranking.memoryInBytesByLabelName, [
          link("Label", countValues),
          amount("Bytes", (n) => formatValue(n, "bytes")),
        ])}
      </div>
      <p class="muted">
        Counted from {formatTime(minTime)} to {formatTime(maxTime + 1)}: the range, rounded out to the index’s two-hour
        windows.
      </p>
    </>
  );
}
