import { Store } from "./store";

/** A refusal by the server. The status is 0 if it gave no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export interface Login {
  name: string;
  authorization: string;
}

const loginKey = "halite.login";

/** Who has signed in in this tab, and whether the server is asking for (other) credentials. */
export const session = new Store<{ login?: Login; challenged: boolean }>({
  login: JSON.parse(sessionStorage.getItem(loginKey) ?? "null") ?? undefined,
  challenged: false,
});

/** Signs in, or out if given nothing. */
export function setLogin(login?: Login) {
  if (login) sessionStorage.setItem(loginKey, JSON.stringify(login));
  else sessionStorage.removeItem(loginKey);
  session.set({ login, challenged: !login });
}

/** Like fetch, with credentials. The path is taken from where the page is, so that a proxy may add a prefix. */
export async function send(path: string, init: RequestInit = {}, login = session.value.login): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("X-Requested-With", "halite"); // keeps the browser's own password dialog away
  if (login) headers.set("Authorization", login.authorization);
  const response = await fetch(`.${path}`, { ...init, headers }).catch((error) => {
    throw init.signal?.aborted ? error : new ApiError(0, "Check that Halite is running, and try again.");
  });
  if (response.status === 401 && !session.value.challenged) setLogin();
  return response;
}

export async function refusal(response: Response): Promise<ApiError> {
  const text = await response.text();
  let message = text.trim();
  if (response.headers.get("Content-Type")?.includes("json")) {
    const { error } = JSON.parse(text); // a string from Prometheus's API, an object from OpenTSDB's
    message = error?.message ?? error ?? message;
  }
  return new ApiError(response.status, message || `The server answered ${response.status}.`);
}

export interface Call {
  method?: string;
  params?: Record<string, string | number>;
  /** Sent as a form if it is a URLSearchParams, and else as JSON. */
  body?: unknown;
  signal?: AbortSignal;
}

/** Calls a JSON route such as "/api/dashboards". It throws an ApiError unless the status is 2xx. */
export async function api<T>(path: string, { method, params = {}, body, signal }: Call = {}): Promise<T> {
  const query = String(new URLSearchParams(Object.entries(params).map(([k, v]) => [k, String(v)])));
  const init: RequestInit = { method: method ?? (body === undefined ? "GET" : "POST"), signal };
  if (body instanceof URLSearchParams) {
    init.body = body;
  } else if (body !== undefined) {
    init.body = JSON.stringify(body);
    init.headers = { "Content-Type": "application/json" };
  }
  const response = await send(query ? `${path}?${query}` : path, init);
  if (!response.ok) throw await refusal(response);
  return response.status === 204 ? (undefined as T) : response.json();
}

/** Calls a route under /api/v1, and returns its data. */
export async function prometheus<T>(path: string, call?: Call): Promise<T> {
  return (await api<{ data: T }>(`/api/v1/${path}`, call)).data;
}
