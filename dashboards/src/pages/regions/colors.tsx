import type { Theme } from "../../kit/theme";
import type { Measure, Region } from "./frames";

/** What the maps' colours show. Tables side by side share one, so that their colours compare. */
export interface Coloring {
  by: Measure | "nodes";
  /** The rate that gets the strongest colour. */
  peak: number;
  nodes: string[];
  theme: Theme;
}

/** From idle, which is close to the page's own colour, to hot. */
export const ramps: Record<Theme, string[]> = {
  light: ["#f0f2f9", "#fdeab4", "#fdc271", "#f7854a", "#dc3d43", "#8f0f4a"],
  dark: ["#1b2032", "#40206e", "#8c2a76", "#d94f4c", "#fb9d2c", "#fdf0a6"],
};

export function regionColor(region: Region, { by, peak, nodes, theme }: Coloring): string {
  if (by === "nodes") return nodeColor(nodes, region.node);
  const ramp = ramps[theme];
  // The square root keeps the light loads of an even table visible.
  const position = Math.sqrt(peak && Math.min(region[by] / peak, 1)) * (ramp.length - 1);
  const low = Math.min(Math.floor(position), ramp.length - 2);
  return `color-mix(in srgb, ${ramp[low]}, ${ramp[low + 1]} ${Math.round((position - low) * 100)}%)`;
}

/** Hues a golden angle apart stay distinct for any number of nodes. */
export const nodeColor = (nodes: string[], node: string) => `hsl(${(215 + nodes.indexOf(node) * 137.5) % 360} 55% 60%)`;

export function NodeName({ nodes, node }: { nodes: string[]; node: string }) {
  return (
    <span class="node-name">
      <i style={{ background: nodeColor(nodes, node) }} />
      {node}
    </span>
  );
}
