// The view is kept in the URL's fragment, as #/PAGE?PARAMS.
import { useState } from "preact/hooks";
import { Store, useStore } from "./store";

interface Route {
  page: string;
  params: URLSearchParams;
}

/** Parameters to write. An empty one is left out. */
export type Params = Record<string, string | undefined>;

function current(): Route {
  const [, page = "", query = ""] = location.hash.match(/^#\/?([^?]*)\??(.*)$/) ?? [];
  return { page: page || "explore", params: new URLSearchParams(query) };
}

const route = new Store(current());
addEventListener("hashchange", () => route.set(current()));

export function useRoute(): Route {
  return useStore(route);
}

export function href(page: string, params: Params = {}): string {
  const query = String(new URLSearchParams(Object.entries(params).flatMap(([k, v]) => (v ? [[k, v]] : []))));
  return query ? `#/${page}?${query}` : `#/${page}`;
}

/** Changes some of this page's parameters, as a step that Back undoes unless replace is set. */
export function setParams(changes: Params, replace = false) {
  const { page, params } = current();
  const next = href(page, { ...Object.fromEntries(params), ...changes });
  if (next === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", next);
  route.set(current());
}

/** A choice that is kept in the named parameter or, without a name, only in the component. */
export function useChoice(param?: string): [value: string, choose: (value: string) => void] {
  const { params } = useRoute();
  const local = useState("");
  return param ? [params.get(param) ?? "", (value) => setParams({ [param]: value })] : local;
}
