import { api } from "../../kit/api";
import { Icon } from "../../kit/controls";
import { useLoad } from "../../kit/load";
import { href } from "../../kit/route";
import { Await, Empty } from "../../kit/states";
import { draftIDs, newID, readDraft } from "./drafts";
import { builtins, type Summary } from "./model";

export function List() {
  const boards = useLoad((signal) => api<Summary[]>("/api/dashboards", { signal }), []);
  const drafts = draftIDs();
  return (
    <>
      <div class="toolbar">
        <h1>Dashboards</h1>
        <span class="spacer" />
        <a class="button board-new" href={href(`dashboards/${newID}`)}>
          <Icon name="plus" />
          New dashboard
        </a>
      </div>
      <Await loaded={boards}>
        {(all) => {
          const saved = all.filter(({ id, builtin }) => !builtin && !drafts.includes(id));
          return (
            <>
              <h2 class="muted">Built in</h2>
              <div class="board-list">
                {all
                  .filter(({ builtin }) => builtin)
                  .map(({ id, title }) => (
                    <Entry key={id} id={id} title={title} note={builtins[id]?.about} />
                  ))}
              </div>
              <h2 class="muted">Custom</h2>
              <div class="board-list">
                {drafts.map((id) => (
                  <Entry key={id} id={id} title={readDraft(id)?.title || "Untitled"} draft />
                ))}
                {saved.map(({ id, title }) => (
                  <Entry key={id} id={id} title={title} note={id} />
                ))}
                {drafts.length + saved.length === 0 && (
                  <div class="card board-none">
                    <Empty title="No dashboards have been saved">
                      Start a new one, or open a built-in one and copy it.
                    </Empty>
                  </div>
                )}
              </div>
            </>
          );
        }}
      </Await>
    </>
  );
}

function Entry({ id, title, note, draft }: { id: string; title: string; note?: string; draft?: boolean }) {
  return (
    <a class="card" href={href(`dashboards/${id}`)}>
      <h3>{title}</h3>
      {draft ? <span class="badge">Unsaved changes</span> : <span class="muted">{note}</span>}
    </a>
  );
}
