import { useState } from "preact/hooks";
import { ApiError, api } from "../../kit/api";
import { Dialog } from "../../kit/dialog";
import { useLoad } from "../../kit/load";
import { href } from "../../kit/route";
import { Await, Empty } from "../../kit/states";
import { useTimeRange } from "../../kit/time";
import { TimePicker } from "../../kit/time-picker";
import { builtins, type Dashboard, pathOf } from "./model";
import { PanelCard } from "./panel";
import { useScope, VariablePickers } from "./variables";

interface Actions {
  onEdit: (board: Dashboard) => void;
  onCopy: (board: Dashboard) => void;
}

export function Saved({ id, ...actions }: Actions & { id: string }) {
  const board = useLoad((signal) => api<Dashboard>(pathOf(id), { signal }), [id]);
  if (board.error instanceof ApiError && board.error.status === 404) {
    return (
      <div class="card">
        <Empty title="There is no such dashboard">
          It may have been deleted. <a href={href("dashboards")}>See all dashboards</a>
        </Empty>
      </div>
    );
  }
  return <Await loaded={board}>{(data) => <Viewer board={data} {...actions} />}</Await>;
}

function Viewer({ board, onEdit, onCopy }: Actions & { board: Dashboard }) {
  const time = useTimeRange(builtins[board.id]?.range, "30s");
  const scope = useScope(board.variables, time);
  const [deleting, setDeleting] = useState(false);
  const unfed = board.builtin && scope.data?.some(({ options }) => options.length === 0);

  async function remove() {
    await api(pathOf(board.id), { method: "DELETE" });
    location.replace(href("dashboards"));
  }

  return (
    <>
      <div class="toolbar">
        <h1 class="board-title">
          <a href={href("dashboards")}>Dashboards</a> <span>/</span> {board.title}
        </h1>
        {board.builtin && <span class="badge">Built in</span>}
        <span class="spacer" />
        {!board.builtin && (
          <button type="button" name="edit" onClick={() => onEdit(board)}>
            Edit
          </button>
        )}
        <button type="button" name="copy" onClick={() => onCopy(board)}>
          {board.builtin ? "Copy and edit" : "Copy"}
        </button>
        {!board.builtin && (
          <button type="button" name="delete" class="danger" onClick={() => setDeleting(true)}>
            Delete
          </button>
        )}
      </div>
      <div class="toolbar">
        <VariablePickers scope={scope} />
        <span class="spacer" />
        <TimePicker time={time} />
      </div>
      {board.panels.length === 0 && (
        <div class="card">
          <Empty title="This dashboard has no panels">Choose Edit to add one.</Empty>
        </div>
      )}
      {unfed ? (
        <div class="card">
          <Empty title="No data for this dashboard in this range">{builtins[board.id]?.source}</Empty>
        </div>
      ) : (
        <Await loaded={scope}>
          {(choices) => (
            <div class="panels">
              {board.panels.map((panel, i) => (
                <PanelCard key={i} panel={panel} choices={choices} time={time} param={`panel${i + 1}`} />
              ))}
            </div>
          )}
        </Await>
      )}
      {deleting && (
        <Dialog title="Delete this dashboard?" action="Delete" onSubmit={remove} onClose={() => setDeleting(false)}>
          <p>“{board.title}” will be deleted for everyone. The series that it shows are kept.</p>
        </Dialog>
      )}
    </>
  );
}
