// The library would insert a name such as sys.cpu as it is, though PromQL needs it quoted.
import { CompletionContext } from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import { type CompleteStrategy, newCompleteStrategy } from "@prometheus-io/codemirror-promql";
import { send } from "./api";
import { isPlainName, metricSelector } from "./series";

/** Completes PromQL with the server's names. */
export function completion(): CompleteStrategy {
  const library = newCompleteStrategy({ remote: { url: "", fetchFn: (path, init) => send(String(path), init) } });
  return {
    async promQL(context) {
      const { state, pos, explicit } = context;
      const within = new Set<string>();
      for (const node = syntaxTree(state).resolve(pos, -1).cursor(); within.add(node.name) && node.parent(); );
      if (within.has("StringLiteral")) return library.promQL(context);

      // The parser ends a name at its first dot.
      const dotted = context.matchBefore(/[a-z_][\w:]*\.[\w:.]*/i);
      const end = dotted ? dotted.from + dotted.text.indexOf(".") : pos;
      const offer = await library.promQL(new CompletionContext(state, end, explicit));
      if (!offer) return null;
      const quote = within.has("LabelMatchers") || within.has("GroupingLabels") ? JSON.stringify : metricSelector;
      const options = offer.options.map((option) =>
        option.type === "constant" && !isPlainName(option.label) ? { ...option, apply: quote(option.label) } : option,
      );
      return dotted ? { from: dotted.from, options } : { ...offer, options };
    },
  };
}
