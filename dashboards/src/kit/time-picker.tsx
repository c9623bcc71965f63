import { useState } from "preact/hooks";
import { IconButton } from "./controls";
import { Dialog } from "./dialog";
import { formatTime } from "./format";
import { setParams } from "./route";
import { parseDuration, type Span, type TimeRange } from "./time";

const ranges = ["5m", "15m", "30m", "1h", "3h", "6h", "12h", "24h", "2d", "7d", "30d", "90d", "1y"];
const refreshes = ["off", "5s", "10s", "30s", "1m", "5m"];
const unitNames: Record<string, string> = { s: "second", m: "minute", h: "hour", d: "day", w: "week", y: "year" };

function describe(range: string, { start, end }: Span): string {
  if (!parseDuration(range)) {
    const [from, to] = [formatTime(start), formatTime(end)];
    return `${from} to ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to}`;
  }
  const [count, unit] = [range.slice(0, -1), unitNames[range.slice(-1)]];
  return count === "1" ? `Last ${unit}` : `Last ${count} ${unit}s`;
}

export function TimePicker({ time }: { time: TimeRange }) {
  const [editing, setEditing] = useState(false);
  const zoomOut = () => {
    const { start, end } = time.span();
    const last = Math.max(end, Math.min(Date.now(), end + (end - start) / 2));
    time.zoom({ start: last - 2 * (end - start), end: last });
  };
  return (
    <div class="toolbar time-picker">
      <select
        aria-label="Time range"
        value={time.range}
        onChange={({ currentTarget: { value } }) =>
          value === "custom" ? setEditing(true) : setParams({ range: value })
        }
      >
        {[...new Set([...ranges, time.range])].map((range) => (
          <option key={range} value={range}>
            {describe(range, time.span())}
          </option>
        ))}
        <option value="custom">Custom range…</option>
      </select>
      <IconButton icon="zoomOut" label="Zoom out" onClick={zoomOut} />
      <select
        aria-label="Live refresh"
        value={time.refresh}
        onChange={(e) => setParams({ refresh: e.currentTarget.value })}
      >
        {[...new Set([...refreshes, time.refresh])].map((refresh) => (
          <option key={refresh} value={refresh}>
            {parseDuration(refresh) ? `Every ${refresh}` : "Refresh off"}
          </option>
        ))}
      </select>
      <IconButton icon="refresh" label="Refresh now" onClick={time.refreshNow} />
      {editing && <CustomRange time={time} onClose={() => setEditing(false)} />}
    </div>
  );
}

function CustomRange({ time, onClose }: { time: TimeRange; onClose: () => void }) {
  const [from, setFrom] = useState(formatTime(time.span().start).replace(" ", "T"));
  const [to, setTo] = useState(formatTime(time.span().end).replace(" ", "T"));
  const apply = () => {
    const span = { start: Date.parse(from), end: Date.parse(to) };
    if (!(span.start < span.end)) throw new Error("The start must be before the end.");
    time.zoom(span);
  };
  return (
    <Dialog title="Custom range" action="Apply" onSubmit={apply} onClose={onClose}>
      <label class="field">
        From
        <input type="datetime-local" step="1" required value={from} onInput={(e) => setFrom(e.currentTarget.value)} />
      </label>
      <label class="field">
        To
        <input type="datetime-local" step="1" required value={to} onInput={(e) => setTo(e.currentTarget.value)} />
      </label>
    </Dialog>
  );
}
