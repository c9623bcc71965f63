// Unsaved work is kept for as long as the tab, so that it outlives a reload, a link and signing in again.
import type { Dashboard } from "./model";

const prefix = "halite.draft.";

// A draft goes by its dashboard's ID. Before the first save it has a name that no ID can have.
export const newID = "+new";
export const copyID = (id: string) => `+copy-of-${id}`;
export const isUnsaved = (id: string) => id.startsWith("+");

export const readDraft = (id: string): Dashboard | undefined =>
  JSON.parse(sessionStorage.getItem(prefix + id) ?? "null") ?? undefined;

/** Keeps a draft, or forgets it if given none. */
export function writeDraft(id: string, draft?: Dashboard) {
  if (draft) sessionStorage.setItem(prefix + id, JSON.stringify(draft));
  else sessionStorage.removeItem(prefix + id);
}

export const draftIDs = () =>
  Object.keys(sessionStorage)
    .flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []))
    .sort();

// Closing the tab would lose them, on whichever page it is. Browsers do not tell that from a reload.
addEventListener("beforeunload", (event) => {
  if (draftIDs().length > 0) event.preventDefault();
});
