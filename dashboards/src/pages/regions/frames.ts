// A table's load over time, and what can be read from it. Keys are lower-case hex, which sorts as the bytes do.

export interface Region {
  start: string;
  /** Empty for the last region. */
  end: string;
  node: string;
  /** Cells per second. */
  writes: number;
  reads: number;
  bytes: number;
}

/** The regions at `time`, in order of key, with their rates over the `span` milliseconds before it. */
export interface Frame {
  time: number;
  span: number;
  regions: Region[];
}

export type Measure = "writes" | "reads";

export interface Change {
  kind: "split" | "merge" | "move";
  /** The first that shows it. */
  frame: Frame;
  /** Where a region was split, where two were merged, or where the one that moved starts. */
  key: string;
  /** The region that holds the key now. */
  region: Region;
  /** The node that a region moved from, unless its record is gone. */
  from?: string;
}

/** Finds the region that holds a key, among regions in order of key. */
export function regionAt(regions: Region[], key: string): Region | undefined {
  let [low, high] = [0, regions.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((regions[middle] as Region).start <= key) low = middle + 1;
    else high = middle;
  }
  const region = regions[low - 1];
  return region && (region.end === "" || key < region.end) ? region : undefined;
}

/** Whether some keys are in none of the frame's regions. */
export const hasGap = ({ regions }: Frame) =>
  regions[0]?.start !== "" || regions.some(({ end }, i) => end !== (regions[i + 1]?.start ?? ""));

export const total = (regions: Region[], of: Measure | "bytes") => regions.reduce((sum, r) => sum + r[of], 0);

/** Every key at which a region ever began or ended, in order: the rows of the map. */
export function boundaries(frames: Frame[]): string[] {
  const keys = new Set([""]);
  for (const frame of frames) for (const r of frame.regions) keys.add(r.start).add(r.end);
  return [...keys].sort();
}

export function nodesOf(frames: Frame[]): string[] {
  const nodes = new Set<string>();
  for (const frame of frames) for (const r of frame.regions) nodes.add(r.node);
  return [...nodes].sort();
}

/** Splits, merges and moves, oldest first. */
export function changesOf(frames: Frame[]): Change[] {
  const changes: Change[] = [];
  let known: Region[] = [];
  for (const [i, frame] of frames.entries()) {
    // A region is missing from a frame while it moves, or when its node does not answer.
    const unseen: Region[] = [];
    for (const before of known) {
      const key = before.start;
      const region = regionAt(frame.regions, key);
      if (!region) unseen.push(before);
      else if (region.start !== key) changes.push({ kind: "merge", frame, key, region });
      else if (region.node !== before.node) {
        const from = regionAt(frames[i - 1]?.regions ?? [], key)?.node;
        changes.push({ kind: "move", frame, key, region, from });
      }
    }
    for (const region of frame.regions) {
      const parent = regionAt(known, region.start);
      if (parent && parent.start !== region.start) {
        changes.push({ kind: "split", frame, key: region.start, region });
      }
    }
    known = [...frame.regions, ...unseen].sort((a, b) => (a.start < b.start ? -1 : 1));
  }
  return changes;
}

/** Longer than a scrape interval, since collectors write in bursts. */
export const recentSeconds = 30;

/** The last frame's regions, each with its mean rates over as much of the last recentSeconds as it existed. */
export function recentRegions(frames: Frame[]): Region[] {
  const last = frames.at(-1) as Frame;
  const recent = frames.filter(({ time }) => time > last.time - recentSeconds * 1000);
  return last.regions.map((region) => {
    const past = recent.flatMap(({ regions }) => regionAt(regions, region.start) ?? []);
    const same = past.filter(({ start, end }) => start === region.start && end === region.end);
    const mean = (of: Measure) => total(same, of) / Math.max(same.length, 1);
    return { ...region, writes: mean("writes"), reads: mean("reads") };
  });
}

/**
 * The rate at which a region counts as hot: the whole table's, or ten times an even share if that is less. It is taken
 * from a busy frame but not the busiest, or one burst would dim the rest.
 */
export function hotRate(frames: Frame[], measure: Measure): number {
  const rates = frames.map(({ regions }) => total(regions, measure) * Math.min(1, 10 / regions.length)).filter(Boolean);
  return rates.sort((a, b) => a - b)[Math.floor(0.9 * (rates.length - 1))] ?? 0;
}

export function meanRate(frames: Frame[], measure: Measure): number {
  const cells = frames.reduce((sum, { regions, span }) => sum + span * total(regions, measure), 0);
  return cells / frames.reduce((sum, { span }) => sum + span, 0);
}

/** The share of the load that went to whichever region was the busiest at the time, or NaN without load. */
export function concentration(frames: Frame[], measure: Measure): number {
  let [busiest, all] = [0, 0];
  for (const { regions, span } of frames) {
    busiest += span * regions.reduce((most, r) => Math.max(most, r[measure]), 0);
    all += span * total(regions, measure);
  }
  return busiest / all;
}

/** Spells a key as the shell does: printable ASCII as it is, other bytes as \xNN. */
function keyText(hex: string): string {
  return hex.replace(/../g, (digits) => {
    const byte = Number.parseInt(digits, 16);
    return byte >= 0x20 && byte < 0x7f && byte !== 0x5c ? String.fromCharCode(byte) : `\\x${digits.toUpperCase()}`;
  });
}

export const startText = (hex: string) => (hex === "" ? "(first)" : keyText(hex));
export const endText = (hex: string) => (hex === "" ? "(last)" : keyText(hex));
