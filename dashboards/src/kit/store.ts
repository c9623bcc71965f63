import { useEffect, useState } from "preact/hooks";

/** A value outside the component tree, which components follow with useStore. */
export class Store<T> {
  readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }
}

export function useStore<T>(store: Store<T>): T {
  const [, rerender] = useState(store.value);
  useEffect(() => {
    store.listeners.add(rerender);
    rerender(store.value);
    return () => void store.listeners.delete(rerender);
  }, [store]);
  return store.value;
}
