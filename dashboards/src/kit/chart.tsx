import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { exactValue, formatCount, formatTime, formatValue, type Unit } from "./format";
import { align, axes, bar, line, seriesColor, valueRange } from "./plot";
import { useChoice } from "./route";
import type { Answer } from "./series";
import { Store, useStore } from "./store";
import { useTheme } from "./theme";
import type { Span } from "./time";

/** More lines than this cannot be told apart, and would hold up the page. */
const maxLines = 200;

interface ChartProps {
  answer: Answer;
  unit?: Unit;
  /** Of the plot, without its legend, in pixels. */
  height?: number;
  /** Has the value axis include zero. */
  fromZero?: boolean;
  /** Draws bars, for counts in each step. */
  bars?: boolean;
  /** Called with the span that the user has dragged over. */
  onZoom?: (span: Span) => void;
  /** The URL's parameter for the series that is shown alone. */
  param?: string;
}

interface Hover {
  name: string;
  color: string;
  time: number;
  value: number;
  x: number;
  y: number;
}

/** Draws series over time. Choosing one in the legend shows it alone. */
export function Chart({ answer, unit = "", height = 240, fromZero = false, bars = false, onZoom, param }: ChartProps) {
  const theme = useTheme();
  const host = useRef<HTMLDivElement>(null);
  const [alone, setAlone] = useChoice(param);
  const [hover] = useState(() => new Store<Hover | undefined>(undefined));
  const listed = useMemo(
    () => answer.series.slice(0, maxLines).map((series, i) => ({ ...series, color: seriesColor(i, theme) })),
    [answer.series, theme],
  );
  const drawn = useMemo(() => {
    const chosen = listed.filter(({ name }) => name === alone);
    return chosen.length > 0 ? chosen : listed;
  }, [listed, alone]);

  const latest = useRef({ answer, drawn, onZoom });
  latest.current = { answer, drawn, onZoom };
  const plot = useRef<uPlot>();

  // The plot outlives a refresh that brings as many lines, and with it the cursor and any drag under way.
  const colors = drawn.map(({ color }) => color).join();
  useLayoutEffect(() => {
    const element = host.current as HTMLDivElement;
    const lines = latest.current.drawn;
    const created = new uPlot(
      {
        width: element.clientWidth,
        height,
        ms: 1,
        padding: [10, 28, 0, 0],
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { x: !!onZoom, setScale: false, dist: 4 } },
        scales: {
          x: { range: () => [latest.current.answer.start, latest.current.answer.end] },
          y: { range: (_, min, max) => valueRange(min, max, fromZero || bars) },
        },
        axes: axes(unit),
        series: [{}, ...lines.map(({ color }) => (bars ? bar(color) : line(color, lines.length)))],
        hooks: {
          setCursor: [(u) => hover.set(nearest(u, latest.current.drawn))],
          setSelect: [
            (u) => {
              const { left, width } = u.select;
              u.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
              if (width > 0)
                latest.current.onZoom?.({ start: u.posToVal(left, "x"), end: u.posToVal(left + width, "x") });
            },
          ],
        },
      },
      [[], ...lines.map(() => [])],
      element,
    );
    plot.current = created;
    const resizing = new ResizeObserver(() => {
      if (element.clientWidth !== created.width) created.setSize({ width: element.clientWidth, height });
    });
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      created.destroy();
    };
  }, [colors, theme, unit, height, fromZero, bars]);

  useLayoutEffect(() => plot.current?.setData(align(drawn, answer)), [drawn, answer, unit, height, fromZero, bars]);

  return (
    <div class="chart">
      {answer.series.length > maxLines && (
        <p class="notice">
          The first {maxLines} of {formatCount(answer.series.length)} series are drawn. Filter or aggregate to see
          others.
        </p>
      )}
      <div
        ref={host}
        style={{ height }}
        role="application"
        aria-label={`A graph of ${drawn.length} series. The arrow keys move its cursor.`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes keys
        tabIndex={0}
        onKeyDown={(event) => plot.current && moveCursor(plot.current, event)}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      />
      <Tooltip hover={hover} unit={unit} />
      <div class="legend">
        {listed.map(({ name, color }, i) => (
          <button
            key={i}
            type="button"
            title={name}
            class={drawn === listed || name === alone ? undefined : "dimmed"}
            aria-pressed={name === alone}
            onClick={() => setAlone(name === alone ? "" : name)}
          >
            <span class="swatch" style={{ background: color }} />
            <span>{name}</span>
          </button>
        ))}
      </div>
    </div>
  );
}

const arrows: Record<string, [x: number, y: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function moveCursor(plot: uPlot, event: KeyboardEvent) {
  const arrow = arrows[event.key];
  if (!arrow || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { clientWidth: width, clientHeight: height } = plot.over;
  const { left = -1, top = -1 } = plot.cursor;
  const pixels = event.shiftKey ? 60 : 6;
  const move = (from: number, direction: number, most: number) =>
    Math.max(0, Math.min(from + direction * pixels, most));
  plot.setCursor(
    left < 0
      ? { left: width - pixels, top: height / 2 }
      : { left: move(left, arrow[0], width), top: move(top, arrow[1], height) },
  );
}

/** Finds the point closest to the cursor, among each line's nearest in time. */
function nearest(plot: uPlot, lines: { name: string; color: string }[]): Hover | undefined {
  const { idx, left = -1, top = -1 } = plot.cursor;
  if (typeof idx !== "number" || left < 0) return undefined;
  const box = plot.over.getBoundingClientRect();
  let [best, least]: [Hover | undefined, number] = [undefined, Infinity];
  lines.forEach(({ name, color }, i) => {
    const column = plot.data[i + 1] ?? [];
    let away = 0;
    while (away < column.length && column[idx - away] === undefined && column[idx + away] === undefined) away++;
    const at = column[idx - away] === undefined ? idx + away : idx - away;
    const [time, value] = [plot.data[0][at], column[at]];
    if (time === undefined || typeof value !== "number") return;
    const [x, y] = [plot.valToPos(time, "x"), plot.valToPos(value, "y")];
    const distance = Math.hypot(x - left, y - top);
    if (distance < least) [best, least] = [{ name, color, time, value, x: box.left + x, y: box.top + y }, distance];
  });
  return best;
}

function Tooltip({ hover, unit }: { hover: Store<Hover | undefined>; unit: Unit }) {
  const point = useStore(hover);
  if (!point) return null;
  const { name, color, time, value, x, y } = point;
  const side = x < innerWidth / 2 ? { left: x + 14 } : { right: document.documentElement.clientWidth - x + 14 };
  return (
    <>
      <span class="chart-point" style={{ left: x, top: y, background: color }} />
      <div class="tooltip" role="status" style={{ ...side, top: Math.min(y + 14, innerHeight - 110) }}>
        <span class="muted">{formatTime(time)}</span>
        <strong>{unit ? formatValue(value, unit) : exactValue(value)}</strong>
        <span>{name}</span>
      </div>
    </>
  );
}
