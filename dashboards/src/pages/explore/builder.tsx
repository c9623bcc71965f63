import { useId, useLayoutEffect, useState } from "preact/hooks";
import { api, prometheus } from "../../kit/api";
import { Icon, IconButton } from "../../kit/controls";
import { useLoad } from "../../kit/load";
import type { Params } from "../../kit/route";
import { type Filter, type SubQuery, writeSubQuery } from "./opentsdb";

const filterTypes = [
  "wildcard",
  "iwildcard",
  "literal_or",
  "iliteral_or",
  "not_literal_or",
  "not_iliteral_or",
  "regexp",
];
const intervals = ["off", "10s", "1m", "5m", "15m", "1h", "1d"];

/** Builds an OpenTSDB query. The URL changes only when it is run. */
export function Builder({ query, onRun }: { query: SubQuery; onRun: (params: Params) => void }) {
  const [draft, setDraft] = useState(query);
  useLayoutEffect(() => setDraft(query), [query]);
  const change = (changes: Partial<SubQuery>) => setDraft({ ...draft, ...changes });
  const bind = (field: Exclude<keyof SubQuery, "filters">) => ({
    name: field,
    value: draft[field],
    onChange: (value: string) => change({ [field]: value }),
  });

  const aggregators = useLoad((signal) => api<string[]>("/api/aggregators", { signal }), []).data ?? [];
  const metrics = useLoad(
    (signal) => api<string[]>("/api/suggest", { params: { type: "metrics", q: draft.metric, max: 50 }, signal }),
    [draft.metric],
  ).data;
  const known = metrics?.includes(draft.metric) ? draft.metric : "";
  const raw = draft.interval === "off";

  return (
    <form
      class="stack builder"
      onSubmit={(event) => {
        event.preventDefault();
        onRun(writeSubQuery(draft, query));
      }}
    >
      <div class="toolbar">
        <Suggest label="Metric" {...bind("metric")} options={metrics} placeholder="Type to search" required />
        <Choice label="Aggregator" {...bind("aggregator")} options={aggregators} />
        <Suggest label="Downsample every" {...bind("interval")} options={intervals} placeholder="auto" />
        <Choice
          label="Downsample with"
          {...bind("downsample")}
          options={aggregators.filter((a) => a !== "none")}
          disabled={raw}
        />
        <Choice label="Fill" {...bind("fill")} options={["none", "zero", "nan", "null"]} disabled={raw} />
        <Choice label="Rate" {...bind("rate")} options={["off", "on", "counter"]} />
      </div>
      {draft.filters.map((filter, i) => (
        <FilterRow
          key={i}
          metric={known}
          filter={filter}
          onChange={(changes) => change({ filters: draft.filters.with(i, { ...filter, ...changes }) })}
          onRemove={() => change({ filters: draft.filters.toSpliced(i, 1) })}
        />
      ))}
      <div class="toolbar">
        <button
          type="button"
          name="add-filter"
          onClick={() =>
            change({ filters: [...draft.filters, { tagk: "", type: "wildcard", filter: "*", groupBy: true }] })
          }
        >
          <Icon name="plus" />
          Add a tag filter
        </button>
        <span class="spacer" />
        <button type="submit" class="primary">
          Run query
        </button>
      </div>
    </form>
  );
}

interface FilterRowProps {
  metric: string;
  filter: Filter;
  onChange: (changes: Partial<Filter>) => void;
  onRemove: () => void;
}

function FilterRow({ metric, filter, onChange, onRemove }: FilterRowProps) {
  // /api/suggest knows nothing of metrics, so the tags that this one has come from Prometheus's API.
  const params = { "match[]": `{__name__=${JSON.stringify(metric)}}`, limit: 1000 };
  const keys = useLoad(
    async (signal) => (metric ? await prometheus<string[]>("labels", { params, signal }) : []),
    [metric],
  ).data;
  const key = keys?.includes(filter.tagk) ? encodeURIComponent(filter.tagk) : "";
  const values = useLoad(
    async (signal) => (metric && key ? prometheus<string[]>(`label/${key}/values`, { params, signal }) : []),
    [metric, key],
  ).data;

  // A wildcard needs a star, and a literal seldom has one, so the type follows what is typed.
  const setText = (text: string) => {
    const follows = filter.type === "wildcard" || filter.type === "literal_or";
    onChange({ filter: text, type: follows ? (text.includes("*") ? "wildcard" : "literal_or") : filter.type });
  };

  return (
    <div class="toolbar">
      <Suggest
        label="Tag"
        name="tag"
        value={filter.tagk}
        onChange={(tagk) => onChange({ tagk })}
        options={keys?.filter((k) => k !== "__name__")}
        required
      />
      <Choice
        label="Filter"
        name="type"
        value={filter.type}
        onChange={(type) => onChange({ type })}
        options={filterTypes}
      />
      <Suggest label="Value" name="value" value={filter.filter} onChange={setText} options={values} required />
      <label class="check">
        <input
          type="checkbox"
          checked={filter.groupBy}
          onChange={(e) => onChange({ groupBy: e.currentTarget.checked })}
        />
        Group by
      </label>
      <IconButton icon="close" label="Remove this filter" onClick={onRemove} />
    </div>
  );
}

interface FieldProps {
  label: string;
  name: string;
  value: string;
  onChange: (value: string) => void;
  options?: string[];
  placeholder?: string;
  required?: boolean;
  disabled?: boolean;
}

function Suggest({ label, onChange, options = [], ...input }: FieldProps) {
  const id = useId();
  return (
    <label class={`field ${input.name}`}>
      {label}
      <input
        {...input}
        list={id}
        autocomplete="off"
        spellcheck={false}
        onInput={(e) => onChange(e.currentTarget.value)}
      />
      <datalist id={id}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </label>
  );
}

function Choice({ label, onChange, options = [], ...select }: FieldProps) {
  return (
    <label class="field">
      {label}
      <select {...select} onChange={(e) => onChange(e.currentTarget.value)}>
        {[...new Set([...options, select.value])].map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}
