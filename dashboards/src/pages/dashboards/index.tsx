import "./dashboards.css";
import { useState } from "preact/hooks";
import { href, useRoute } from "../../kit/route";
import { Composer } from "./composer";
import { copyID, isUnsaved, readDraft, writeDraft } from "./drafts";
import { List } from "./list";
import { blank, copyOf, type Dashboard } from "./model";
import { Saved } from "./viewer";

export function DashboardsPage() {
  const id = useRoute().page.split("/")[1];
  return id ? <OneDashboard key={id} id={id} /> : <List />;
}

/** Shows the draft if there is one, and else what is saved. */
function OneDashboard({ id }: { id: string }) {
  const { params } = useRoute();
  const [draft, setDraft] = useState(() => readDraft(id) ?? (isUnsaved(id) ? blank : undefined));
  // The range and the variables' values come along.
  const linkTo = (other: string) => href(`dashboards/${other}`, Object.fromEntries(params));

  function change(next: Dashboard) {
    writeDraft(id, next);
    setDraft(next);
  }

  function finish(savedID = id) {
    writeDraft(id);
    if (isUnsaved(savedID)) location.replace(href("dashboards"));
    else if (savedID === id) setDraft(undefined);
    else location.replace(linkTo(savedID));
  }

  function copy(board: Dashboard) {
    writeDraft(copyID(id), readDraft(copyID(id)) ?? copyOf(board));
    location.assign(linkTo(copyID(id)));
  }

  if (!draft) return <Saved id={id} onEdit={setDraft} onCopy={copy} />;
  return <Composer draft={draft} changed={!!readDraft(id)} onChange={change} onDone={finish} />;
}
