import { type Span, stepFor } from "../../kit/time";
import { boundaries, type Frame, type Region, startText } from "./frames";

/** About how many characters fit beside the map. */
const labelRoom = 11;

/** Places times and keys on a map, as fractions of its width and height. Each range between two split keys is a row. */
export class Layout {
  readonly keys: string[];
  private readonly rows: Map<string, number>;
  /** How many hex digits all split keys begin with. */
  private readonly shared: number = 0;

  constructor(
    frames: Frame[],
    readonly span: Span,
  ) {
    this.keys = boundaries(frames);
    this.rows = new Map(this.keys.map((key, row) => [key, row]));
    const [lowest = "", highest = ""] = [this.keys[1], this.keys.at(-1)];
    while (this.shared + 2 < lowest.length && highest.startsWith(lowest.slice(0, this.shared + 2))) this.shared += 2;
  }

  x(time: number): number {
    return (time - this.span.start) / (this.span.end - this.span.start);
  }

  y(key: string): number {
    return (this.rows.get(key) ?? 0) / this.keys.length;
  }

  /** Leaves out a long prefix that all keys have, or there would be no room for what tells them apart. */
  label(key: string): string {
    const long = this.keys.length > 2 && startText(key).length > labelRoom && this.shared > 0;
    return long ? `…${startText(key.slice(this.shared))}` : startText(key);
  }

  timeAt(x: number): number {
    return this.span.start + Math.min(Math.max(x, 0), 1) * (this.span.end - this.span.start);
  }

  keyAt(y: number): string {
    return this.keys[Math.min(Math.floor(y * this.keys.length), this.keys.length - 1)] ?? "";
  }

  cell({ time, span }: Frame, { start, end }: Region) {
    return { left: this.x(time - span), right: this.x(time), top: this.y(start), bottom: end ? this.y(end) : 1 };
  }

  /** At most so many round times. */
  ticks(count: number): number[] {
    const step = stepFor(this.span, count);
    const first = Math.ceil(this.span.start / step) * step;
    return Array.from({ length: Math.floor((this.span.end - first) / step) + 1 }, (_, i) => first + i * step);
  }
}
