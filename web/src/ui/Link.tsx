// A link to another state of the viewer. It is a real link, so it can open in a new tab too.
import type { ComponentChildren } from 'preact';
import { store, update, type State } from '../state/store';
import { encodeState } from '../state/url';

interface LinkProps {
  to: Partial<State>;
  children: ComponentChildren;
  class?: string;
  title?: string;
  tabIndex?: number;
}

export function Link({ to, ...rest }: LinkProps) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    event.stopPropagation();
    update(to, 'push');
  };
  return <a href={encodeState({ ...store.get(), ...to })} onClick={follow} {...rest} />;
}
