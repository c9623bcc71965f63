import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatTime, formatValue } from "../../kit/format";
import type { Span } from "../../kit/time";
import { type Coloring, NodeName, nodeColor, regionColor, shades } from "./colors";
import { type Change, endText, type Frame, type Region, regionAt, startText } from "./frames";
import { Layout } from "./layout";

// In pixels.
const height = 360;
const keyLabelHeight = 22;
const timeLabelWidth = 90;
const leastDrag = 5;

const percent = (fraction: number) => `${fraction * 100}%`;

interface Props {
  /** At least one. */
  frames: Frame[];
  changes: Change[];
  span: Span;
  coloring: Coloring;
  onZoom: (span: Span) => void;
}

/** Time runs to the right, and keys downwards. */
export function HeatMap({ frames, changes, span, coloring, onZoom }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [width, setWidth] = useState(0);
  // By time and key, so that they stay on their cells as frames arrive.
  const [cursor, setCursor] = useState<{ time: number; key: string }>();
  const [dragFrom, setDragFrom] = useState<number>();
  const map = useMemo(() => new Layout(frames, span), [frames, span]);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    observer.observe(canvas.current as HTMLCanvasElement);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(
    () => paint(canvas.current as HTMLCanvasElement, width, frames, map, coloring),
    [width, frames, map, coloring],
  );

  const column = cursor ? frames.findIndex(({ time }) => time >= cursor.time) : -1;
  const frame = frames[column];
  const region = cursor && frame && regionAt(frame.regions, cursor.key);
  const dragged = cursor && dragFrom !== undefined && spanBetween(dragFrom, cursor.time);
  const selection = dragged && (map.x(dragged.end) - map.x(dragged.start)) * width >= leastDrag && dragged;

  function point({ clientX, clientY }: PointerEvent): number {
    const box = (canvas.current as HTMLCanvasElement).getBoundingClientRect();
    const time = map.timeAt((clientX - box.left) / box.width);
    setCursor({ time, key: map.keyAt((clientY - box.top) / box.height) });
    return time;
  }

  function step(event: KeyboardEvent) {
    if (event.key === "Escape") leave();
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey) return; // those go back and forward
    event.preventDefault();
    if (!cursor || !frame) return setCursor({ time: (frames.at(-1) as Frame).time, key: "" });
    const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const below = down && frame.regions[frame.regions.findLastIndex(({ start }) => start <= cursor.key) + down];
    setCursor({ time: (frames[column + across] ?? frame).time, key: below ? below.start : cursor.key });
  }

  function leave() {
    setCursor(undefined);
    setDragFrom(undefined);
  }

  const last = frames.at(-1) as Frame;
  const labelEvery = Math.ceil(map.keys.length / (height / keyLabelHeight));
  const ticks = map.ticks(Math.max(width / timeLabelWidth, 1));
  const clockLength = ticks.every((time) => time % 60e3 === 0) ? "14:05".length : "14:05:00".length;
  return (
    <div class="heatmap">
      <div class="heatmap-keys" aria-hidden="true">
        {map.keys
          .filter((_, row) => row % labelEvery === 0)
          .map((key) => (
            <span key={key} style={{ top: percent(map.y(key)) }} title={startText(key)}>
              {map.label(key)}
            </span>
          ))}
      </div>
      <div
        class="heatmap-plot"
        style={{ height }}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys move its cursor
        tabIndex={0}
        role="application"
        aria-label={`Heat map of ${coloring.by} by key range. The arrow keys move between cells.`}
        onPointerDown={(event) => {
          if (event.button !== 0) return;
          event.currentTarget.setPointerCapture(event.pointerId);
          setDragFrom(point(event));
        }}
        onPointerMove={point}
        onPointerUp={() => {
          if (selection) onZoom(selection);
          setDragFrom(undefined);
        }}
        onPointerLeave={leave}
        onBlur={leave}
        onKeyDown={step}
      >
        <canvas ref={canvas} />
        {changes.map((change) => (
          <Marker key={`${change.frame.time} ${change.key}`} change={change} map={map} />
        ))}
        {selection ? (
          <div
            class="heatmap-selection"
            style={{ left: percent(map.x(selection.start)), right: percent(1 - map.x(selection.end)) }}
          />
        ) : (
          frame && region && <Inspector frame={frame} region={region} map={map} />
        )}
      </div>
      <div class="heatmap-owners" aria-hidden="true">
        {last.regions.map((r) => {
          const { top, bottom } = map.cell(last, r);
          const background = nodeColor(r.node, coloring);
          return (
            <span key={r.start} title={r.node} style={{ top: percent(top), bottom: percent(1 - bottom), background }} />
          );
        })}
      </div>
      <div class="heatmap-times" aria-hidden="true">
        {ticks.map((time) => (
          <span key={time} style={{ left: percent(map.x(time)) }}>
            {formatTime(time).slice(11, 11 + clockLength)}
          </span>
        ))}
      </div>
      <Legend coloring={coloring} />
    </div>
  );
}

const spanBetween = (a: number, b: number): Span => ({ start: Math.min(a, b), end: Math.max(a, b) });

function paint(canvas: HTMLCanvasElement, width: number, frames: Frame[], map: Layout, coloring: Coloring) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  const seams = canvas.height / map.keys.length >= 4;
  const { by } = coloring;
  const crowded = by !== "nodes" && map.keys.length > canvas.height;
  for (const frame of frames) {
    // Where regions share a line of pixels, the hottest is drawn last.
    for (const region of crowded ? frame.regions.toSorted((a, b) => a[by] - b[by]) : frame.regions) {
      const { left, right, top, bottom } = map.cell(frame, region);
      const [x, y] = [Math.floor(left * canvas.width), Math.floor(top * canvas.height)];
      const [w, h] = [Math.ceil(right * canvas.width) - x, Math.max(Math.floor(bottom * canvas.height) - y, 1)];
      context.fillStyle = regionColor(region, coloring);
      context.fillRect(x, y, w, h);
      if (seams && y > 0) {
        context.fillStyle = "rgba(160, 166, 190, 0.25)";
        context.fillRect(x, y, w, 1);
      }
    }
  }
}

function Marker({ change: { kind, frame, key, region }, map }: { change: Change; map: Layout }) {
  const { left, top, bottom } = map.cell(frame, region);
  const y = kind === "move" ? (top + bottom) / 2 : map.y(key);
  return <i class={`heatmap-mark ${kind}`} style={{ left: percent(left), top: percent(y) }} />;
}

/** Outlines a cell, and tells its figures on the side that has more room. */
function Inspector({ frame, region, map }: { frame: Frame; region: Region; map: Layout }) {
  const { left, right, top, bottom } = map.cell(frame, region);
  const beside = left > 0.5 ? { right: percent(1 - left) } : { left: percent(Math.min(right, 0.6)) };
  const level = top > 0.5 ? { bottom: percent(1 - bottom) } : { top: percent(top) };
  const facts = {
    From: <code>{startText(region.start)}</code>,
    To: <code>{endText(region.end)}</code>,
    Node: region.node,
    Writes: formatValue(region.writes, "/s"),
    Reads: formatValue(region.reads, "/s"),
    Size: formatValue(region.bytes, "bytes"),
  };
  return (
    <>
      <div
        class="heatmap-cursor"
        style={{ left: percent(left), right: percent(1 - right), top: percent(top), bottom: percent(1 - bottom) }}
      />
      <div class="tooltip heatmap-tooltip" role="status" style={{ ...beside, ...level }}>
        <strong>{formatTime(frame.time)}</strong>
        <dl>
          {Object.entries(facts).map(([name, value]) => [
            <dt key={name}>{name}</dt>,
            <dd key={`${name}:`}>{value}</dd>,
          ])}
        </dl>
      </div>
    </>
  );
}

function Legend({ coloring }: { coloring: Coloring }) {
  const { by, peak, nodes, theme } = coloring;
  return (
    <div class="heatmap-legend">
      {by !== "nodes" && peak > 0 && (
        <span>
          0<i class="heatmap-ramp" style={{ background: `linear-gradient(to right, ${shades[theme].join()})` }} />≥{" "}
          {formatValue(peak)} cells/s
        </span>
      )}
      <span>
        <i class="heatmap-mark split" />
        Split
      </span>
      <span>
        <i class="heatmap-mark merge" />
        Merge
      </span>
      <span>
        <i class="heatmap-mark move" />
        Move
      </span>
      {nodes.map((node) => (
        <NodeName key={node} node={node} coloring={coloring} />
      ))}
    </div>
  );
}
