export type Unit = "" | "bytes" | "bytes/s" | "seconds" | "ratio" | "/s";

const digits = (value: number) => String(Number(value.toPrecision(4)));

function scaled(value: number, base: number, suffixes: string[]): string {
  const power = Math.max(0, Math.floor(Math.log2(Math.abs(value)) / Math.log2(base) + 1e-9));
  const suffix = suffixes[power];
  return suffix === undefined ? value.toExponential(2) + suffixes[0] : digits(value / base ** power) + suffix;
}

const durations: [number, string][] = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
  [1e-3, "ms"],
  [1e-6, "µs"],
  [1e-9, "ns"],
];

/** A value to four digits, such as "1.5 GiB". */
export function formatValue(value: number, unit: Unit = ""): string {
  if (!Number.isFinite(value)) return exactValue(value);
  switch (unit) {
    case "bytes":
      return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
    case "bytes/s":
      return `${formatValue(value, "bytes")}/s`;
    case "/s":
      return `${formatValue(value)}/s`;
    case "ratio":
      return `${digits(value * 100)}%`;
    case "seconds": {
      const [size, name] = durations.find(([size]) => Math.abs(value) >= size) ?? [1, "s"];
      return `${digits(value / size)} ${name}`;
    }
    default:
      return scaled(value, 1000, ["", "k", "M", "G", "T", "P"]);
  }
}

/** A value with all its digits, spelled as Prometheus does. */
export function exactValue(value: number): string {
  return value === Infinity ? "+Inf" : value === -Infinity ? "-Inf" : String(value);
}

/** A whole number with its digits grouped. */
export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

/** Milliseconds as "2024-06-01 14:05:00", in the browser's time zone. */
export function formatTime(time: number): string {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60e3);
  return local.toISOString().slice(0, -5).replace("T", " ");
}
