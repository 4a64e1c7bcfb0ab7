// A panel's row of controls. Inside a host, the rows of nested panels join the host's one row.
import { createContext, Fragment, type ComponentChildren } from 'preact';
import { useContext, useLayoutEffect, useMemo } from 'preact/hooks';
import { Observable, useObservable } from '../state/observable';

interface ToolbarItem {
  /** Rises in the order of first rendering, so a parent comes before its children. */
  id: number;
  last: boolean;
  children: ComponentChildren;
}

export class ToolbarItems extends Observable<readonly ToolbarItem[]> {
  constructor() {
    super([]);
  }
}

let lastId = 0;

export const ToolbarContext = createContext<ToolbarItems | null>(null);

/** In a host, the one that is `last` follows the others. */
export function Toolbar({ children, last = false }: Partial<Omit<ToolbarItem, 'id'>>) {
  const host = useContext(ToolbarContext);
  const id = useMemo(() => ++lastId, []);
  useLayoutEffect(() => {
    host?.set([...host.get(), { id, last, children }]);
    return () => host?.set(host.get().filter((each) => each.id !== id));
  });
  return host ? null : <div class="toolbar">{children}</div>;
}

/** Where a panel shows the controls of the components inside it. */
export function ToolbarControls({ of }: { of: ToolbarItems }) {
  const toolbarItems = useObservable(of).toSorted(
    (a, b) => Number(a.last) - Number(b.last) || a.id - b.id,
  );
  return (
    <>
      {toolbarItems.map(({ id, children }) => (
        <Fragment key={id}>{children}</Fragment>
      ))}
    </>
  );
}
