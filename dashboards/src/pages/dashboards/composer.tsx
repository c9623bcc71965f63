import { useState } from "preact/hooks";
import { Icon, IconButton } from "../../kit/controls";
import { Dialog } from "../../kit/dialog";
import { Empty, Failure } from "../../kit/states";
import { useTimeRange } from "../../kit/time";
import { TimePicker } from "../../kit/time-picker";
import { PanelEditor, VariablesEditor } from "./editors";
import { copyOf, type Dashboard, isConflict, type Panel, save } from "./model";
import { PanelCard } from "./panel";
import { useScope, VariablePickers } from "./variables";

const newPanel: Panel = { title: "", query: "", legend: "", unit: "", kind: "graph", width: 6 };

// A panel keeps its key as it moves or changes, and with it its chart and the focus.
const keys = new WeakMap<Panel, symbol>();

function keyOf(panel: Panel): symbol {
  if (!keys.has(panel)) keys.set(panel, Symbol());
  return keys.get(panel) as symbol;
}

interface Props {
  draft: Dashboard;
  /** Whether discarding the draft would lose anything. */
  changed: boolean;
  onChange: (draft: Dashboard) => void;
  /** Called with the ID under which the draft was saved, or with none if it was discarded. */
  onDone: (savedID?: string) => void;
}

export function Composer({ draft, changed, onChange, onDone }: Props) {
  const { panels } = draft;
  const time = useTimeRange();
  const scope = useScope(draft.variables, time);
  const choices = scope.error ? [] : scope.data;
  // A number is a panel's index, or that after the last for a new one.
  const [dialog, setDialog] = useState<number | "variables" | "discard">();
  const [removed, setRemoved] = useState<{ panel: Panel; index: number }>();
  const [saving, setSaving] = useState(false);
  const [error, setError] = useState<Error>();

  const setPanels = (next: Panel[]) => onChange({ ...draft, panels: next });
  const closeDialog = () => setDialog(undefined);
  const discard = () => (changed ? setDialog("discard") : onDone());

  function put(index: number, panel: Panel) {
    keys.set(panel, keyOf(panels[index] ?? panel));
    setPanels(panels.toSpliced(index, 1, panel));
  }

  function submit(board: Dashboard) {
    setSaving(true);
    save(board).then(
      ({ id }) => onDone(id),
      (failure) => {
        setError(failure);
        setSaving(false);
      },
    );
  }

  function tools(panel: Panel, index: number) {
    function move(by: number) {
      const button = document.activeElement as HTMLElement;
      setPanels(panels.toSpliced(index, 1).toSpliced(index + by, 0, panel));
      requestAnimationFrame(() => button.focus()); // an element loses the focus when it is moved
    }
    const resize = (by: number) => put(index, { ...panel, width: panel.width + by });
    function remove() {
      setPanels(panels.toSpliced(index, 1));
      setRemoved({ panel, index });
    }
    return (
      <div class="panel-tools">
        <IconButton icon="left" label="Move earlier" disabled={index === 0} onClick={() => move(-1)} />
        <IconButton icon="right" label="Move later" disabled={index === panels.length - 1} onClick={() => move(1)} />
        <IconButton icon="narrower" label="Narrower" disabled={panel.width === 1} onClick={() => resize(-1)} />
        <IconButton icon="wider" label="Wider" disabled={panel.width === 12} onClick={() => resize(1)} />
        <IconButton icon="edit" label="Edit the panel" onClick={() => setDialog(index)} />
        <IconButton icon="trash" label="Remove the panel" onClick={remove} />
      </div>
    );
  }

  return (
    // An edit made while the draft is on its way would be lost with it.
    <fieldset class="composer" disabled={saving}>
      <form
        class="toolbar"
        onSubmit={(event) => {
          event.preventDefault();
          submit(draft);
        }}
      >
        <input
          class="board-name"
          name="title"
          required
          aria-label="Title"
          placeholder="Name this dashboard"
          value={draft.title}
          onInput={(e) => onChange({ ...draft, title: e.currentTarget.value })}
        />
        {changed && <span class="badge">Unsaved changes</span>}
        <span class="spacer" />
        {removed && (
          <button
            type="button"
            name="undo"
            onClick={() => {
              setPanels(panels.toSpliced(removed.index, 0, removed.panel));
              setRemoved(undefined);
            }}
          >
            Undo the removal
          </button>
        )}
        <button type="button" name="add-panel" onClick={() => setDialog(panels.length)}>
          <Icon name="plus" />
          Add a panel
        </button>
        <button type="button" name="variables" onClick={() => setDialog("variables")}>
          Variables
        </button>
        <button type="button" name="discard" onClick={discard}>
          {changed ? "Discard" : "Cancel"}
        </button>
        <button type="submit" name="save" class="primary">
          Save
        </button>
      </form>
      {error && (
        <div class="notice error board-failure" role="alert">
          {isConflict(error) && draft.version > 0 ? (
            <>
              <div>
                <strong>Someone else has changed this dashboard</strong>
                <p>
                  It was saved or deleted while you were editing. Nothing was overwritten, and your changes are still
                  here.
                </p>
              </div>
              <div class="toolbar">
                <button type="button" onClick={discard}>
                  Discard mine and load theirs
                </button>
                <button type="button" name="save-copy" class="primary" onClick={() => submit(copyOf(draft))}>
                  Save mine as a copy
                </button>
              </div>
            </>
          ) : (
            <div>
              <strong>The dashboard was not saved</strong>
              <p>{error.message}</p>
            </div>
          )}
        </div>
      )}
      <div class="toolbar">
        <VariablePickers scope={scope} />
        <span class="spacer" />
        <TimePicker time={time} />
      </div>
      {scope.error && <Failure error={scope.error} retry={scope.reload} />}
      {panels.length === 0 && (
        <div class="card">
          <Empty title="No panels yet">Add a panel to show a query as a graph, a number or a table.</Empty>
        </div>
      )}
      {choices && (
        <div class="panels">
          {panels.map((panel, i) => (
            <PanelCard key={keyOf(panel)} panel={panel} choices={choices} time={time}>
              {tools(panel, i)}
            </PanelCard>
          ))}
        </div>
      )}
      {typeof dialog === "number" && (
        <PanelEditor
          initial={panels[dialog] ?? newPanel}
          choices={choices ?? []}
          time={time}
          onApply={(panel) => put(dialog, panel)}
          onClose={closeDialog}
        />
      )}
      {dialog === "variables" && (
        <VariablesEditor
          initial={draft.variables}
          onApply={(variables) => onChange({ ...draft, variables })}
          onClose={closeDialog}
        />
      )}
      {dialog === "discard" && (
        <Dialog title="Discard your changes?" action="Discard" onSubmit={() => onDone()} onClose={closeDialog}>
          <p>They have not been saved, and cannot be brought back.</p>
        </Dialog>
      )}
    </fieldset>
  );
}
