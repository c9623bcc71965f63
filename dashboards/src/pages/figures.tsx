import "./figures.css";

/** A headline number. Put a row of them in a `figures` element. */
export function Figure({ title, value, note }: { title: string; value: string; note?: string }) {
  return (
    <div class="card figure">
      <h2 class="muted">{title}</h2>
      <strong>{value}</strong> <span class="muted">{note}</span>
    </div>
  );
}

/** A part of a whole, as a bar and a percentage. */
export function Share({ part, whole }: { part: number; whole: number }) {
  const percent = whole ? Math.min((100 * part) / whole, 100) : 0;
  return (
    <span class="share">
      <span class="share-bar">
        <span style={{ width: `${percent}%` }} />
      </span>
      {percent.toFixed(1)}%
    </span>
  );
}

/** Warns that figures gathered from a cluster's nodes are incomplete. */
export function MissingNodes({ nodes }: { nodes: string[] }) {
  return nodes.length > 0 ? (
    <p class="notice">These nodes did not answer, so their part is missing: {nodes.join(", ")}</p>
  ) : null;
}
