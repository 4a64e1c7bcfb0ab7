// The registry of keys. What is registered works, and is listed under `?`.
import { useLayoutEffect, useRef } from 'preact/hooks';

export interface KeyBinding {
  /** Values of KeyboardEvent.key, letters in lower case, after any of "Ctrl+", "Alt+" and "Shift+"
   * in that order: "f", "?", "Shift+ArrowLeft". */
  keys: readonly string[];
  description: string;
  /** Absent for a key or a gesture ("Drag") that is handled elsewhere, and only listed. */
  run?: (event: KeyboardEvent) => void;
  /** For a key that acts while held. */
  release?: (event: KeyboardEvent) => void;
}

export interface KeyGroup {
  title: string;
  bindings: readonly KeyBinding[];
}

const groups = new Set<KeyGroup>();
const held = new Map<string, () => void>();

export function keyName(event: KeyboardEvent): string {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const shiftMadeTheKey = key.length === 1 && key === key.toUpperCase();
  return (
    (event.ctrlKey || event.metaKey ? 'Ctrl+' : '') +
    (event.altKey ? 'Alt+' : '') +
    (event.shiftKey && !shiftMadeTheKey ? 'Shift+' : '') +
    key
  );
}

const OWNS_ITS_KEYS = 'input:not([type=checkbox]), textarea, select, dialog, [role=menu]';

addEventListener('keydown', (event) => {
  if (event.defaultPrevented) return;
  if (event.target instanceof Element && event.target.closest(OWNS_ITS_KEYS)) return;
  const name = keyName(event);
  const binding = [...groups]
    .flatMap((group) => group.bindings)
    .findLast(({ keys, run }) => run && keys.includes(name));
  if (!binding) return;
  event.preventDefault();
  held.set(event.code, () => binding.release?.(event));
  binding.run?.(event);
});

addEventListener('keyup', (event) => {
  held.get(event.code)?.();
  held.delete(event.code);
});

addEventListener('blur', () => {
  for (const release of held.values()) release();
  held.clear();
});

/** Registers the bindings while the component is mounted. They need not be memoised. */
export function useKeys(title: string, bindings: readonly KeyBinding[]): void {
  const group = useRef<KeyGroup>({ title, bindings }).current;
  group.title = title;
  group.bindings = bindings;
  useLayoutEffect(() => {
    groups.add(group);
    return () => void groups.delete(group);
  }, [group]);
}

/** One group for each title, without repeats. */
export function listKeys(): KeyGroup[] {
  const merged = new Map<string, Map<string, KeyBinding>>();
  for (const { title, bindings } of groups) {
    const known = merged.get(title) ?? new Map<string, KeyBinding>();
    for (const binding of bindings) known.set(binding.description, binding);
    merged.set(title, known);
  }
  return [...merged].map(([title, known]) => ({ title, bindings: [...known.values()] }));
}
