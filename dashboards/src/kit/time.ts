import { useEffect, useState } from "preact/hooks";
import { setParams, useRoute } from "./route";

/** A span of time, in Unix milliseconds. */
export interface Span {
  start: number;
  end: number;
}

const unitMillis: Record<string, number> = { s: 1e3, m: 60e3, h: 3600e3, d: 86400e3, w: 604800e3, y: 31536000e3 };

/** The milliseconds in a duration such as "15m", or 0 if it is not one. */
export function parseDuration(text: string): number {
  const [, count, unit = ""] = text.match(/^(\d{1,6})([smhdwy])$/) ?? [];
  return Number(count) * (unitMillis[unit] ?? 0) || 0;
}

/** Reads a range: a duration up to now ("1h"), or "START-END" in milliseconds. */
function spanOf(range: string): Span | undefined {
  const [, start, end] = range.match(/^(\d{1,15})-(\d{1,15})$/)?.map(Number) ?? [];
  if (start !== undefined && end !== undefined) return start < end ? { start, end } : undefined;
  const [now, length] = [Date.now(), parseDuration(range)];
  return length ? { start: Math.max(0, now - length), end: now } : undefined;
}

// Each is a divisor or a multiple of the usual scrape intervals, which keeps stairs out of the lines.
const steps = "1s 5s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d".split(" ").map(parseDuration);

/** A round step, in milliseconds, that cuts a span into at most so many points. */
export function stepFor({ start, end }: Span, points = 400): number {
  const least = (end - start) / points;
  return steps.find((step) => step >= least) ?? Math.ceil(least / 86400e3) * 86400e3;
}

/** The URL's range and refresh parameters. Load with `useLoad(() => f(time.span()), [time.range], time.tick)`. */
export interface TimeRange {
  range: string;
  refresh: string;
  /** Counts refreshes, by the timer or by hand. */
  tick: number;
  /** The range as of now. */
  span: () => Span;
  zoom: (span: Span) => void;
  refreshNow: () => void;
}

/** Call it once in a page, and pass the result down. */
export function useTimeRange(defaultRange = "1h", defaultRefresh = "off"): TimeRange {
  const { params } = useRoute();
  const asked = params.get("range") ?? "";
  const range = spanOf(asked) ? asked : defaultRange;
  const refresh = params.get("refresh") ?? defaultRefresh;
  const [tick, setTick] = useState(0);

  useEffect(() => {
    const interval = Math.min(parseDuration(refresh), 86400e3); // a timer holds 32 bits
    if (!interval) return;
    const timer = setInterval(() => document.hidden || setTick((n) => n + 1), interval);
    return () => clearInterval(timer);
  }, [refresh]);

  return { range, refresh, tick, span: () => spanOf(range) as Span, zoom, refreshNow: () => setTick((n) => n + 1) };
}

function zoom({ start, end }: Span) {
  const from = Math.max(0, Math.floor(start));
  setParams({ range: `${from}-${Math.max(Math.ceil(end), from + 1000)}` });
}
