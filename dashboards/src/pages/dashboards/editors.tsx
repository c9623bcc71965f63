import { useEffect, useState } from "preact/hooks";
import { Icon, IconButton, Segmented } from "../../kit/controls";
import { Dialog } from "../../kit/dialog";
import { Editor } from "../../kit/editor";
import type { Unit } from "../../kit/format";
import type { TimeRange } from "../../kit/time";
import type { Panel, Variable } from "./model";
import { PanelCard } from "./panel";
import type { Choice } from "./variables";

const kinds = { graph: "Graph", stat: "Number", table: "Table" };
const units: Record<Unit, string> = {
  "": "None",
  "/s": "Per second",
  bytes: "Bytes",
  "bytes/s": "Bytes per second",
  seconds: "Seconds",
  ratio: "Ratio, as a percentage",
};

interface EditorProps<T> {
  initial: T;
  onApply: (value: T) => void;
  onClose: () => void;
}

export function PanelEditor({
  initial,
  choices,
  time,
  onApply,
  onClose,
}: EditorProps<Panel> & { choices: Choice[]; time: TimeRange }) {
  const [panel, setPanel] = useState(initial);
  const set = (changes: Partial<Panel>) => setPanel((before) => ({ ...before, ...changes }));
  // The preview waits for a pause in the typing.
  const [query, setQuery] = useState(panel.query);
  useEffect(() => {
    const timer = setTimeout(() => setQuery(panel.query), 700);
    return () => clearTimeout(timer);
  }, [panel.query]);

  function apply() {
    if (!panel.query.trim()) throw new Error("A panel needs a query.");
    onApply({ ...panel });
  }

  return (
    <Dialog
      wide
      title={initial.query ? "Edit the panel" : "Add a panel"}
      action="Apply"
      onSubmit={apply}
      onClose={onClose}
    >
      <label class="field">
        Title
        <input name="panel-title" value={panel.title} onInput={(e) => set({ title: e.currentTarget.value })} />
      </label>
      <div class="field">
        <span>Query, which may use {[...choices.map(({ name }) => `$${name}`), "$__rate_interval"].join(", ")}</span>
        <Editor lint={false} value={panel.query} onInput={(typed) => set({ query: typed })} onRun={setQuery} />
      </div>
      <div class="board-fields">
        <label class="field">
          Legend
          <input
            name="legend"
            placeholder="{{instance}}"
            value={panel.legend}
            onInput={(e) => set({ legend: e.currentTarget.value })}
          />
        </label>
        <label class="field">
          Unit
          <select name="unit" value={panel.unit} onChange={(e) => set({ unit: e.currentTarget.value as Unit })}>
            {Object.entries(units).map(([unit, title]) => (
              <option key={unit} value={unit}>
                {title}
              </option>
            ))}
          </select>
        </label>
        <label class="field">
          Width, of 12
          <input
            name="width"
            type="number"
            required
            min={1}
            max={12}
            defaultValue={initial.width}
            onInput={(e) => set({ width: Number(e.currentTarget.value) })}
          />
        </label>
        <Segmented label="Kind" options={kinds} value={panel.kind} onChange={(kind) => set({ kind })} />
      </div>
      <div class="board-preview">
        {query.trim() ? (
          <PanelCard panel={{ ...panel, query }} choices={choices} time={time}>
            Preview
          </PanelCard>
        ) : (
          <div class="card state">Type a query to see a preview.</div>
        )}
      </div>
    </Dialog>
  );
}

export function VariablesEditor({ initial, onApply, onClose }: EditorProps<Variable[]>) {
  const [variables, setVariables] = useState(initial);

  function apply() {
    const twice = variables.find(({ name }, i) => variables.findIndex((other) => other.name === name) < i);
    if (twice) throw new Error(`Two variables are named ${twice.name}.`);
    onApply(variables);
  }

  return (
    <Dialog wide title="Variables" action="Apply" onSubmit={apply} onClose={onClose}>
      <p class="muted">
        A variable offers a label’s values in a list above the panels. Queries use the chosen one as in{" "}
        <code>{'up{instance="$host"}'}</code>.
      </p>
      {variables.map((variable, i) => {
        const bind = (field: keyof Variable) => ({
          name: field,
          value: variable[field],
          onInput: (e: { currentTarget: HTMLInputElement }) =>
            setVariables(variables.with(i, { ...variable, [field]: e.currentTarget.value })),
        });
        return (
          <div key={i} class="board-fields">
            <label class="field">
              Name
              <input
                required
                pattern="[a-zA-Z]\w*"
                title="A letter, then letters, digits or _"
                placeholder="host"
                {...bind("name")}
              />
            </label>
            <label class="field">
              Label
              <input required placeholder="instance" {...bind("label")} />
            </label>
            <label class="field">
              Among the series (optional)
              <input placeholder={'up{job="node"}'} {...bind("match")} />
            </label>
            <IconButton
              icon="close"
              label="Remove the variable"
              onClick={() => setVariables(variables.toSpliced(i, 1))}
            />
          </div>
        );
      })}
      <div>
        <button
          type="button"
          name="add-variable"
          onClick={() => setVariables([...variables, { name: "", label: "", match: "" }])}
        >
          <Icon name="plus" />
          Add a variable
        </button>
      </div>
    </Dialog>
  );
}
