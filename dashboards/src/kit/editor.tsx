import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  moveCompletionSelection,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, insertNewlineAndIndent } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { PromQLExtension } from "@prometheus-io/codemirror-promql";
import { useLayoutEffect, useRef } from "preact/hooks";
import { completion } from "./completion";

const highlighting = HighlightStyle.define([
  { tag: [tags.number, tags.modifier], color: "var(--warning)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.keyword, tags.operatorKeyword, tags.function(tags.variableName)], color: "var(--accent)" },
  { tag: tags.labelName, color: "var(--danger)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const look = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px / 22px var(--mono)", maxHeight: "40vh" },
  ".cm-content": { padding: "6px 4px", caretColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-tooltip": {
    border: "1px solid var(--border)",
    borderRadius: "6px",
    backgroundColor: "var(--surface)",
    boxShadow: "var(--shadow)",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { font: "13px var(--mono)", maxHeight: "280px", padding: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { display: "flex", padding: "4px 8px", borderRadius: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--accent-soft)",
    color: "inherit",
  },
  ".cm-tooltip.cm-completionInfo": { padding: "8px 10px", font: "12px / 1.45 var(--font)" },
  ".cm-completionMatchedText": { color: "var(--accent)", fontWeight: "700", textDecoration: "none" },
  ".cm-completionDetail": { marginLeft: "auto", paddingLeft: "24px", color: "var(--muted)", fontStyle: "normal" },
});

/** Takes the chosen completion, or the first for a word that has been begun. Otherwise Tab leaves the editor as usual. */
function complete(editor: EditorView): boolean {
  if (acceptCompletion(editor)) return true;
  const { head } = editor.state.selection.main;
  const begun = /[\w.:]/.test(editor.state.sliceDoc(Math.max(0, head - 1), head));
  if (begun && moveCompletionSelection(true)(editor)) return acceptCompletion(editor);
  closeCompletion(editor); // or its list would take the focus
  return false;
}

interface EditorProps {
  value: string;
  onInput: (value: string) => void;
  onRun: (value: string) => void;
  /** Underlines mistakes, unless false. */
  lint?: boolean;
}

/** Edits PromQL, with completion from the server and a linter. */
export function Editor(props: EditorProps) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>();
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    // In a shadow root CodeMirror adopts its style sheet. Elsewhere it writes a <style>, which the CSP forbids.
    const root = (host.current as HTMLDivElement).attachShadow({ mode: "open", delegatesFocus: true });
    const run = (editor: EditorView) => {
      closeCompletion(editor);
      latest.current.onRun(editor.state.doc.toString());
      return true;
    };
    const editor = new EditorView({
      root,
      parent: root,
      doc: latest.current.value,
      extensions: [
        new PromQLExtension()
          .activateLinter(latest.current.lint ?? true)
          .setComplete({ completeStrategy: completion() })
          .asExtension(),
        autocompletion({ icons: false, selectOnOpen: false, interactionDelay: 0 }),
        history(),
        closeBrackets(),
        bracketMatching(),
        keymap.of([
          { key: "Enter", run, shift: insertNewlineAndIndent },
          { key: "Tab", run: complete },
          ...closeBracketsKeymap,
          ...historyKeymap,
          ...defaultKeymap,
        ]),
        syntaxHighlighting(highlighting),
        look,
        placeholder("Type a PromQL query, and press Enter"),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "PromQL query" }),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && latest.current.onInput(state.doc.toString()),
        ),
      ],
    });
    view.current = editor;
    if (!latest.current.value) editor.focus();
    const focusOnSlash = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).closest("input, select, textarea, .editor")) return;
      event.preventDefault();
      editor.focus();
    };
    addEventListener("keydown", focusOnSlash);
    return () => {
      removeEventListener("keydown", focusOnSlash);
      editor.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    const editor = view.current as EditorView;
    const { doc } = editor.state;
    if (doc.toString() !== props.value) editor.dispatch({ changes: { from: 0, to: doc.length, insert: props.value } });
  }, [props.value]);

  return <div class="editor" ref={host} />;
}
