import { ApiError, prometheus } from "../../kit/api";
import { type Loaded, useLoad } from "../../kit/load";
import { setParams, useRoute } from "../../kit/route";
import { type Span, stepFor, type TimeRange } from "../../kit/time";
import { interpolate } from "./interpolate";
import type { Variable } from "./model";

/** A variable's value, and the values on offer. */
export interface Choice {
  name: string;
  value: string;
  options: string[];
}

/** The longest scrape interval that $__rate_interval allows for, which is Prometheus's default. */
const scrapeSeconds = 60;

const paramOf = (name: string) => `var-${name}`;

/** Fills in a query's variables. */
export function expand(query: string, choices: Choice[], span: Span): string {
  // A rate needs two samples, and must not skip any between steps.
  const rateWindow = scrapeSeconds + Math.max(scrapeSeconds, stepFor(span) / 1000);
  return interpolate(query, new Map(choices.map(({ name, value }) => [name, value])), rateWindow);
}

/** Loads the variables in order, since a selector may use those before it. A value is the URL's, or else the first. */
export function useScope(variables: Variable[], time: TimeRange): Loaded<Choice[]> {
  const { params } = useRoute();
  const asked = variables.map(({ name }) => params.get(paramOf(name)));
  return useLoad(
    async (signal) => {
      const span = time.span();
      const choices: Choice[] = [];
      for (const [i, { name, label, match }] of variables.entries()) {
        const options = await prometheus<string[]>(`label/${encodeURIComponent(label)}/values`, {
          params: {
            start: span.start / 1000,
            end: span.end / 1000,
            ...(match.trim() ? { "match[]": expand(match, choices, span) } : {}),
          },
          signal,
        }).catch((error: Error) => {
          if (error instanceof ApiError && error.status === 400) error.message = `$${name}: ${error.message}`;
          throw error;
        });
        choices.push({ name, options, value: asked[i] ?? options[0] ?? "" });
      }
      return choices;
    },
    [JSON.stringify([variables, asked]), time.range],
    time.tick,
  );
}

export function VariablePickers({ scope }: { scope: Loaded<Choice[]> }) {
  return (
    <>
      {scope.data?.map(({ name, value, options }) => (
        <label key={name} class="check">
          <span class="muted">{name}</span>
          <select
            name={paramOf(name)}
            value={value}
            onChange={(e) => setParams({ [paramOf(name)]: e.currentTarget.value })}
          >
            {[...new Set([...options, value])].map((option) => (
              <option key={option} value={option}>
                {option || "No values"}
              </option>
            ))}
          </select>
        </label>
      ))}
    </>
  );
}
