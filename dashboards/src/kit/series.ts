import { api } from "./api";
import { type Span, stepFor } from "./time";

export type Labels = Record<string, string>;

export interface Series {
  /** What a legend shows. */
  name: string;
  labels: Labels;
  /** Rising, in milliseconds; one for each value. */
  times: number[];
  values: number[];
}

export interface Answer extends Span {
  series: Series[];
  /** Milliseconds between evaluations, so that a missing point is a gap. Without it, points are joined. */
  step?: number;
  warnings: string[];
}

export const isPlainName = (name: string) => /^[a-z_:][\w:]*$/i.test(name);

/** The words that PromQL never takes for a metric. */
const reserved = /^(inf|nan|atan2|bool|on|ignoring|group_left|group_right)$/i;

/** Selects a metric in PromQL, where a name such as sys.cpu has to be quoted. */
export const metricSelector = (name: string) =>
  isPlainName(name) && !reserved.test(name) ? name : `{${JSON.stringify(name)}}`;

/** Writes labels as a selector: up{job="node"}. */
export function seriesName({ __name__ = "", ...labels }: Labels): string {
  const pairs = Object.entries(labels).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  return __name__ && pairs.length === 0 ? __name__ : `${__name__}{${pairs.join(", ")}}`;
}

type Point<V> = [seconds: number, value: V];

interface Result {
  metric: Labels;
  value?: Point<string>;
  values?: Point<string>[];
  histogram?: unknown;
  histograms?: unknown;
}

interface Reply {
  data:
    | { resultType: "vector" | "matrix"; result: Result[] }
    | { resultType: "scalar" | "string"; result: Point<string> };
  warnings?: string[];
  infos?: string[];
}

async function evaluate(path: string, form: Record<string, string>, signal?: AbortSignal) {
  const { data, warnings = [], infos = [] } = await api<Reply>(path, { body: new URLSearchParams(form), signal });
  if (data.resultType === "string") throw new Error(`The result is the string ${JSON.stringify(data.result[1])}.`);
  const results = data.resultType === "scalar" ? [{ metric: {}, value: data.result }] : (data.result as Result[]);
  if (results.some((result: Result) => result.histogram ?? result.histograms)) {
    warnings.push(
      "Native histograms are left out. Apply histogram_quantile, histogram_count or histogram_avg to see them.",
    );
  }
  const series = results.map(({ metric, value, values = value ? [value] : [] }: Result) => ({
    name: seriesName(metric),
    labels: metric,
    times: values.map(([seconds]) => Math.round(seconds * 1000)),
    values: values.map(([, text]) => Number(text.replace("Inf", "Infinity"))),
  }));
  return { series: series.filter(({ times }) => times.length > 0), warnings: [...warnings, ...infos] };
}

const seconds = (millis: number) => String(millis / 1000);

/** Evaluates PromQL at multiples of step, so that a refresh does not move the points already drawn. */
export async function queryRange(
  query: string,
  span: Span,
  signal?: AbortSignal,
  step = stepFor(span),
): Promise<Answer> {
  const start = Math.floor(span.start / step) * step;
  const form = { query, start: seconds(start), end: seconds(span.end), step: seconds(step) };
  return { ...span, step, ...(await evaluate("/api/v1/query_range", form, signal)) };
}

/** Evaluates PromQL at one time. */
export async function queryInstant(query: string, time: number, signal?: AbortSignal): Promise<Answer> {
  return { start: time, end: time, ...(await evaluate("/api/v1/query", { query, time: seconds(time) }, signal)) };
}
