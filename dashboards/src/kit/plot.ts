// How an answer becomes uPlot's data and options.
import uPlot from "uplot";
import { formatValue, type Unit } from "./format";
import type { Answer, Series } from "./series";
import { cssVariable, type Theme } from "./theme";
import type { Span } from "./time";

const palettes: Record<Theme, string[]> = {
  light: ["#4f46e5", "#0d9488", "#ea580c", "#db2777", "#0284c7", "#65a30d", "#9333ea", "#ca8a04", "#dc2626", "#64748b"],
  dark: ["#818cf8", "#2dd4bf", "#fb923c", "#f472b6", "#38bdf8", "#a3e635", "#c084fc", "#facc15", "#f87171", "#94a3b8"],
};

export function seriesColor(index: number, theme: Theme): string {
  return palettes[theme][index % palettes[theme].length] as string;
}

/** The most times on the shared axis. Series with times of their own would otherwise need series² × points cells. */
const maxTimes = 4000;

/** Puts series on one time axis. To uPlot, null is a gap in a line and undefined is a point to pass over. */
export function align(series: Series[], { start, end, step }: Answer): uPlot.AlignedData {
  const distinct = new Set<number>();
  if (step) for (let time = Math.floor(start / step) * step; time <= end; time += step) distinct.add(time);
  for (const { times } of series) for (const time of times) if (distinct.size <= maxTimes) distinct.add(time);
  if (distinct.size > maxTimes) return thin(series, { start, end });

  const axis = [...distinct].sort((a, b) => a - b);
  const columns = series.map(({ times, values }) => {
    let next = 0;
    return axis.map((time) => (times[next] === time ? finite(values[next++]) : step ? null : undefined));
  });
  return [axis, ...columns];
}

const finite = (value?: number) => (Number.isFinite(value) ? value : null);

/** Keeps the lowest and highest point of each slice of time, so that no spike is lost. */
function thin(series: Series[], { start, end }: Span): uPlot.AlignedData {
  const width = (end - start + 1) / maxTimes;
  const columns = series.map(({ times, values }) => {
    const column = new Array<number | undefined>(maxTimes).fill(undefined);
    values.forEach((value, i) => {
      const low = 2 * Math.floor(((times[i] as number) - start) / (2 * width));
      if (low < 0 || low >= maxTimes || !Number.isFinite(value)) return;
      column[low] = Math.min(column[low] ?? value, value);
      column[low + 1] = Math.max(column[low + 1] ?? value, value);
    });
    return column;
  });
  return [Array.from({ length: maxTimes }, (_, i) => Math.round(start + i * width)), ...columns];
}

// Rows are uPlot's: from which tick spacing, the usual label, and the labels at a new year, month, day and hour.
const dayBelow = ["\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1];
const timeLabels = [
  [365 * 86400e3, "{YYYY}", null, null, null, null, null, null, 1],
  [86400e3, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60e3, "{HH}:{mm}", ...dayBelow],
  [1e3, "{HH}:{mm}:{ss}", ...dayBelow],
  [1, "{mm}:{ss}.{fff}", ...dayBelow],
];

function valueLabels(ticks: number[], unit: Unit): string[] {
  const short = ticks.map((tick) => formatValue(tick, unit));
  return new Set(short).size === short.length ? short : ticks.map((tick) => String(Number(tick.toPrecision(15))));
}

/** The ends of the value axis. To uPlot, min and max are null if there is no value. */
export function valueRange(min: number | null, max: number | null, fromZero: boolean): uPlot.Range.MinMax {
  if (!min && !max) return [0, 1];
  const [low, high] = [min ?? 0, max ?? 0];
  return fromZero
    ? uPlot.rangeNum(Math.min(low, 0), Math.max(high, 0), 0.1, true)
    : uPlot.rangeNum(low, high, 0.1, true);
}

export function axes(unit: Unit): uPlot.Axis[] {
  const look = {
    stroke: cssVariable("--muted"),
    font: `11px ${cssVariable("--font")}`,
    grid: { stroke: cssVariable("--grid"), width: 1 },
    ticks: { show: false },
  };
  return [
    { ...look, space: 80, size: 38, values: timeLabels },
    {
      ...look,
      space: 36,
      incrs: unit.startsWith("bytes") ? Array.from({ length: 100 }, (_, i) => 2 ** (i - 20)) : undefined,
      values: (_, ticks) => valueLabels(ticks, unit),
      size: (_, labels) => 16 + 7 * Math.max(3, ...(labels ?? []).map((label) => label.length)),
    },
  ];
}

/** Picks the points with a gap on both sides, which a line alone would not show. */
function lonePoints(plot: uPlot, index: number): number[] {
  const column = plot.data[index] ?? [];
  const present: number[] = [];
  for (let i = 0; i < column.length; i++) if (column[i] !== undefined) present.push(i);
  const drawn = (k: number) => typeof column[present[k] ?? -1] === "number";
  return present.filter((_, k) => drawn(k) && !drawn(k - 1) && !drawn(k + 1));
}

export function bar(color: string): uPlot.Series {
  return { fill: color, width: 0, paths: uPlot.paths.bars?.({ size: [0.8, 40], align: -1 }), points: { show: false } };
}

export function line(color: string, among: number): uPlot.Series {
  return {
    stroke: color,
    fill: among <= 2 ? `${color}14` : undefined,
    width: among > 20 ? 1 : 1.5,
    paths: uPlot.paths.linear?.(),
    points: { show: false, size: 5, fill: color, filter: lonePoints },
  };
}
