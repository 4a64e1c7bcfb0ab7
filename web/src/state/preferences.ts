// Choices that belong to the person and not to the capture: sizes of panels, hidden columns.
import { useCallback } from 'preact/hooks';
import { Observable, useObservable } from './observable';

const known = new Map<string, Observable<unknown>>();

/** In `sessionStorage`, it lasts as long as the browser's tab. */
export function preference<T>(name: string, initial: T, storage = localStorage): Observable<T> {
  let observable = known.get(name);
  if (!observable) {
    const key = `tickscope.${name}`;
    const stored = storage.getItem(key);
    observable = new Observable<unknown>(stored === null ? initial : JSON.parse(stored));
    observable.subscribe((value) => storage.setItem(key, JSON.stringify(value)));
    known.set(name, observable);
  }
  return observable as Observable<T>;
}

export function usePreference<T>(name: string, initial: T): [T, (value: T) => void] {
  const observable = preference(name, initial);
  return [useObservable(observable), useCallback((value) => observable.set(value), [observable])];
}
