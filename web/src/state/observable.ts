// A value outside the component tree that components can follow.
import { useLayoutEffect, useReducer, useRef } from 'preact/hooks';

export class Observable<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(private value: T) {}

  get(): T {
    return this.value;
  }

  set(value: T): void {
    this.value = value;
    for (const listener of [...this.listeners]) listener(value);
  }

  /** Returns the function that ends the subscription. */
  subscribe(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

/** Renders again when the picked part changes identity. */
export function usePart<T, Part>(observable: Observable<T>, pick: (value: T) => Part): Part {
  const [, renderAgain] = useReducer<number, void>((count) => count + 1, 0);
  const part = pick(observable.get());
  const latest = useRef({ pick, part });
  latest.current = { pick, part };
  useLayoutEffect(() => {
    const check = (value: T) => {
      if (!Object.is(latest.current.pick(value), latest.current.part)) renderAgain();
    };
    check(observable.get());
    return observable.subscribe(check);
  }, [observable, renderAgain]);
  return part;
}

export function useObservable<T>(observable: Observable<T>): T {
  return usePart(observable, (value) => value);
}
