// Lets the open tab put its own controls in the viewer's toolbar.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { Observable, useObservable } from '../state/observable';

const content = new Observable<ComponentChildren>(null);

/** At most one for each tab. */
export function InToolbar({ children }: { children: ComponentChildren }) {
  useLayoutEffect(() => {
    content.set(children);
    return () => content.set(null);
  }, [children]);
  return null;
}

export function ToolbarSlot() {
  return <>{useObservable(content)}</>;
}
