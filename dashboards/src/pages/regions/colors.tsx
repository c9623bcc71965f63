import { seriesColor } from "../../kit/plot";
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
export const shades: Record<Theme, string[]> = {
  light: blend([0xf0f2f9, 0xfdeab4, 0xfdc271, 0xf7854a, 0xdc3d43, 0x8f0f4a]),
  dark: blend([0x1b2032, 0x40206e, 0x8c2a76, 0xd94f4c, 0xfb9d2c, 0xfdf0a6]),
};

/** Puts even steps between colours. */
function blend(stops: number[], steps = 16): string[] {
  return stops.slice(1).flatMap((to, i) =>
    Array.from({ length: steps }, (_, step) => {
      const channel = (shift: number) => {
        const [a, b] = [((stops[i] as number) >> shift) & 0xff, (to >> shift) & 0xff];
        return Math.round(a + ((b - a) * step) / steps);
      };
      return `rgb(${channel(16)}, ${channel(8)}, ${channel(0)})`;
    }),
  );
}

export function regionColor(region: Region, coloring: Coloring): string {
  const { by, peak, theme } = coloring;
  if (by === "nodes") return nodeColor(region.node, coloring);
  // The square root keeps the light loads of an even table visible.
  const heat = peak && Math.sqrt(Math.min(region[by] / peak, 1));
  return shades[theme][Math.round(heat * (shades[theme].length - 1))] as string;
}

export const nodeColor = (node: string, { nodes, theme }: Coloring) => seriesColor(nodes.indexOf(node), theme);

export function NodeName({ node, coloring }: { node: string; coloring: Coloring }) {
  return (
    <span class="node-name">
      <i style={{ background: nodeColor(node, coloring) }} />
      {node}
    </span>
  );
}
