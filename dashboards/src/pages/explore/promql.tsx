import { useLayoutEffect, useState } from "preact/hooks";
import { Editor } from "../../kit/editor";
import type { Params } from "../../kit/route";

export function PromQLForm({ expr, onRun }: { expr: string; onRun: (params: Params) => void }) {
  const [draft, setDraft] = useState(expr);
  useLayoutEffect(() => setDraft(expr), [expr]);
  const run = (text: string) => onRun({ expr: text.trim() });
  return (
    <div class="promql">
      <Editor value={draft} onInput={setDraft} onRun={run} />
      <button type="button" class="primary" onClick={() => run(draft)}>
        Run query
      </button>
    </div>
  );
}
