// Puts variables' values into PromQL so that a value is never read as syntax.

const variable = /\$(?:\{(\w+)\}|(\w+))/g;
// An escape is passed over, since a backslash before a value would undo the value's own.
const escapeOrVariable = new RegExp(`\\\\.|${variable.source}`, "g");

// A comment, a string with the regexp operator before it if any, or a bare variable.
const token = /#[^\n]*|([=!]~\s*)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|\$\{\w+\}|\$\w+)/g;

const literalPattern = (text: string) => text.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");

/**
 * Replaces `$name` and `${name}`. Inside a string the value is escaped, outside it becomes a string, and after `=~` or
 * `!~` it matches only itself. Other names, such as label_replace's `$1`, stay as they are.
 */
export function interpolate(query: string, values: ReadonlyMap<string, string>, rateWindowSeconds: number): string {
  return query.replace(token, (whole, operator: string | undefined, operand: string | undefined) => {
    if (operand === undefined) return whole;
    const bare = operand.startsWith("$");
    if (bare && operand.replace(/[${}]/g, "") === "__rate_interval") return `${operator ?? ""}${rateWindowSeconds}s`;

    const substitute = (text: string, references: RegExp, spell: (value: string) => string) =>
      text.replace(references, (reference, braced: string | undefined, plain: string | undefined) => {
        const value = values.get(braced ?? plain ?? "");
        return value === undefined ? reference : spell(operator ? literalPattern(value) : value);
      });

    let result: string;
    if (bare) {
      result = substitute(operand, variable, JSON.stringify);
    } else if (operand.startsWith("`")) {
      // A raw string has no escapes, so it becomes an ordinary one.
      result = JSON.stringify(substitute(operand.slice(1, -1), variable, String));
    } else {
      const quote = operand.charAt(0);
      result = substitute(operand, escapeOrVariable, (value) =>
        value.replaceAll("\\", "\\\\").replaceAll(quote, `\\${quote}`).replaceAll("\n", "\\n"),
      );
    }
    return (operator ?? "") + result;
  });
}
