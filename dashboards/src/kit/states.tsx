import type { ComponentChildren } from "preact";
import { ApiError } from "./api";
import type { Loaded } from "./load";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="state">
      <strong>{title}</strong>
      <div>{children}</div>
    </div>
  );
}

export function Loading() {
  return (
    <div class="state" role="status">
      <span class="spinner" />
      Loading…
    </div>
  );
}

const failureTitles: Record<number, string> = {
  0: "The server cannot be reached",
  400: "The request is not valid",
  401: "Sign in to see this",
  403: "You do not have the right to see this",
  404: "Not found",
  422: "The query cannot be answered",
  429: "The server is busy",
  503: "The server cannot answer now",
};

export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  const status = error instanceof ApiError ? error.status : -1;
  const willFailAgain = [400, 403, 404].includes(status);
  return (
    <div class="notice error" role="alert">
      <div>
        <strong>{failureTitles[status] ?? "This cannot be shown"}</strong>
        <p>{error.message}</p>
      </div>
      {retry && !willFailAgain && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** Shows what useLoad has: its error, its data through children, or a spinner. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (data: T) => ComponentChildren }) {
  if (loaded.error) return <Failure error={loaded.error} retry={loaded.reload} />;
  return loaded.data === undefined ? <Loading /> : children(loaded.data);
}
