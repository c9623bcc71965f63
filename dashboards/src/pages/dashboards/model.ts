import { ApiError, api } from "../../kit/api";
import type { Unit } from "../../kit/format";

export interface Variable {
  name: string;
  label: string;
  /** A selector of the series whose values of label are offered. */
  match: string;
}

export interface Panel {
  title: string;
  query: string;
  legend: string;
  unit: Unit;
  kind: "graph" | "stat" | "table";
  /** In twelfths of the page. */
  width: number;
}

export interface Summary {
  id: string;
  title: string;
  builtin: boolean;
}

export interface Dashboard extends Summary {
  /** 0 until it is first saved. */
  version: number;
  variables: Variable[];
  panels: Panel[];
}

export const blank: Dashboard = { id: "", title: "", builtin: false, version: 0, variables: [], panels: [] };

/** What each built-in dashboard shows, where its series come from, and the range at which it opens. */
export const builtins: Record<string, { about: string; source: string; range?: string }> = {
  halite: {
    about: "Its ingest, requests, memory and storage",
    source: "Start the server with --self-scrape 15s, or have Prometheus scrape its /metrics and write to Halite.",
    range: "15m",
  },
  node: {
    about: "CPU, memory, disks and network of a host",
    source: "Have Prometheus scrape a node exporter and write to Halite.",
  },
};

export const pathOf = (id: string) => `/api/dashboards/${encodeURIComponent(id)}`;

export const isConflict = (error: unknown) => error instanceof ApiError && error.status === 409;

export const copyOf = (board: Dashboard): Dashboard => ({
  ...board,
  id: "",
  title: `${board.title} (copy)`,
  builtin: false,
  version: 0,
});

/** Saves a dashboard. A new one gets an ID made from its title. */
export async function save(board: Dashboard): Promise<Dashboard> {
  const put = (id: string) => api<Dashboard>(pathOf(id), { method: "PUT", body: board });
  if (board.version > 0) return put(board.id);

  const taken = new Set((await api<Summary[]>("/api/dashboards")).map(({ id }) => id));
  const stem =
    board.title
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 56) ?? "dashboard";
  let id = stem;
  for (let n = 2; taken.has(id); n++) id = `${stem}-${n}`;
  return put(id);
}
