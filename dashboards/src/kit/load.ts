import { useEffect, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  /** The latest answer. It stays while the next one loads, and goes if that fails. */
  data?: T;
  error?: Error;
  loading: boolean;
  reload: () => void;
}

/**
 * Runs load whenever deps change, cancelling the run before. A change of tick runs it again only if it is idle, so
 * that a request which is slower than the refresh interval still ends.
 */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, deps: unknown[], tick?: number): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({ loading: true });
  const [run, setRun] = useState(0);
  const busy = useRef(false);

  useEffect(() => {
    const controller = new AbortController();
    const finish = (outcome: { data?: T; error?: Error }) => {
      if (controller.signal.aborted) return;
      busy.current = false;
      setState({ ...outcome, loading: false });
    };
    busy.current = true;
    setState((before) => ({ ...before, loading: true }));
    load(controller.signal).then(
      (data) => finish({ data }),
      (error) => finish({ error }),
    );
    return () => controller.abort();
  }, [...deps, run]);

  useEffect(() => {
    if (tick !== undefined && !busy.current) setRun((n) => n + 1);
  }, [tick]);

  return { ...state, reload: () => setRun((n) => n + 1) };
}
