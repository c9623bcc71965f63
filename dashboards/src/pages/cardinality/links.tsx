import { href } from "../../kit/route";

/** A label's name as PromQL spells it. */
const labelName = (name: string) => (/^[a-zA-Z_]\w*$/.test(name) ? name : JSON.stringify(name));

export const selector = (name: string, value: string, operator = "=") =>
  `{${labelName(name)}${operator}${JSON.stringify(value)}}`;

// These queries count series, since drawing them all is what high cardinality makes slow.
export const countMetric = (name: string) => `count(${selector("__name__", name)})`;
export const countValues = (name: string) => `count(count by (${labelName(name)}) (${selector(name, "", "!=")}))`;

export function countPair(pair: string): string {
  const [name = "", ...value] = pair.split("=");
  return `count by (__name__) (${selector(name, value.join("="))})`;
}

export function ExploreLink({ text, expr, range }: { text: string; expr: string; range?: string }) {
  return (
    <a class="mono" href={href("explore", { expr, range })} title={`Explore ${expr}`}>
      {text}
    </a>
  );
}
