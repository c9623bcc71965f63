import { prometheus } from "../../kit/api";
import { formatCount } from "../../kit/format";
import { useLoad } from "../../kit/load";
import { href } from "../../kit/route";
import { metricSelector } from "../../kit/series";
import { Await, Empty } from "../../kit/states";

const maxNames = 2000;
const maxFamilies = 24;
const shownOfFamily = 6;

/** Offers the server's metrics to start from, grouped by their first word. */
export function Metrics({ params }: { params: URLSearchParams }) {
  const loaded = useLoad(
    (signal) => prometheus<string[]>("label/__name__/values", { params: { limit: maxNames }, signal }),
    [],
  );
  const link = (name: string) => {
    const expr = name.endsWith("_total") ? `rate(${metricSelector(name)}[5m])` : metricSelector(name);
    return (
      <a key={name} class="mono" title={name} href={href("explore", { ...Object.fromEntries(params), expr })}>
        {name}
      </a>
    );
  };

  return (
    <Await loaded={loaded}>
      {(names) => {
        if (names.length === 0) {
          return (
            <Empty title="There are no metrics yet">
              Point Prometheus's remote write at <code>/api/v1/write</code>, or send points to <code>/api/put</code>.
            </Empty>
          );
        }
        const families = [...Map.groupBy(names, (name) => name.split(/[_.:]/, 1)[0])];
        const partial = names.length === maxNames || families.length > maxFamilies;
        return (
          <>
            <div class="toolbar">
              <h2>Start from a metric</h2>
              <span class="muted">
                {partial ? "These are the first. Type above to find any other." : "Or type a query above."}
              </span>
            </div>
            <div class="metrics">
              {families.slice(0, maxFamilies).map(([word, members]) => (
                <section key={word}>
                  <h3>{word}</h3>
                  {members.slice(0, shownOfFamily).map(link)}
                  {members.length > shownOfFamily && (
                    <details>
                      <summary>{formatCount(members.length - shownOfFamily)} more</summary>
                      {members.slice(shownOfFamily).map(link)}
                    </details>
                  )}
                </section>
              ))}
            </div>
          </>
        );
      }}
    </Await>
  );
}
