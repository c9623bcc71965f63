// An OpenTSDB sub-query, as the URL keeps it and as /api/query takes it.
import { api } from "../../kit/api";
import type { Params } from "../../kit/route";
import { type Answer, type Labels, seriesName } from "../../kit/series";
import { type Span, stepFor } from "../../kit/time";

export interface Filter {
  tagk: string;
  type: string;
  filter: string;
  groupBy: boolean;
}

const defaults = {
  metric: "",
  aggregator: "sum",
  /** A duration, "off", or "" for one that fits the range. */
  interval: "",
  downsample: "avg",
  fill: "none",
  rate: "off",
};

export type SubQuery = typeof defaults & { filters: Filter[] };

const fields = Object.keys(defaults) as (keyof typeof defaults)[];

export function readSubQuery(params: URLSearchParams): SubQuery {
  const query: SubQuery = { ...defaults, filters: [] };
  for (const field of fields) query[field] = params.get(field) ?? defaults[field];
  for (let i = 0; params.has(`tag${i}`); i++) {
    const get = (name: string) => params.get(name + i) ?? "";
    query.filters.push({ tagk: get("tag"), type: get("type"), filter: get("value"), groupBy: get("group") !== "" });
  }
  return query;
}

/** The changes to the URL's parameters that put query in the place of before. */
export function writeSubQuery(query: SubQuery, before: SubQuery): Params {
  const params: Params = {};
  for (const field of fields) params[field] = query[field] === defaults[field] ? "" : query[field].trim();
  for (let i = 0; i < Math.max(query.filters.length, before.filters.length); i++) {
    const filter = query.filters[i];
    params[`tag${i}`] = filter?.tagk.trim();
    params[`type${i}`] = filter?.type;
    params[`value${i}`] = filter?.filter;
    params[`group${i}`] = filter?.groupBy ? "1" : "";
  }
  return params;
}

interface Result {
  metric: string;
  tags: Labels;
  dps: [number, number | string | null][];
}

export async function queryOpenTSDB(query: SubQuery, span: Span, signal: AbortSignal): Promise<Answer> {
  const interval = query.interval || `${stepFor(span) / 1000}s`;
  const subQuery = {
    metric: query.metric,
    aggregator: query.aggregator,
    downsample: interval === "off" ? undefined : `${interval}-${query.downsample}-${query.fill}`,
    rate: query.rate !== "off",
    rateOptions: query.rate === "counter" ? { counter: true, dropResets: true } : undefined,
    filters: query.filters,
  };
  const body = {
    start: `${span.start}ms`,
    end: `${span.end}ms`,
    msResolution: true,
    noAnnotations: true,
    queries: [subQuery],
  };
  const results = await api<Result[]>("/api/query", { params: { arrays: "true" }, body, signal });
  const series = results.map(({ metric, tags, dps }) => {
    const labels = { ...tags, __name__: metric };
    return {
      name: seriesName(labels),
      labels,
      times: dps.map(([time]) => time),
      values: dps.map(([, value]) => Number(value ?? Number.NaN)),
    };
  });
  return { ...span, series: series.filter(({ times }) => times.length > 0), warnings: [] };
}
