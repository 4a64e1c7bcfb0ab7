// A link to another state of the viewer. It is a real link, so it can open in a new tab too.
import type { ComponentChildren } from 'preact';
import { stateAfter, update, type Change } from '../state/store';
import { encodeState } from '../state/url';

interface LinkProps {
  to: Change;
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
  const href = () => encodeState(stateAfter(to));
  // The state may have moved on since the link was drawn.
  const renew = ({ currentTarget }: { currentTarget: HTMLAnchorElement }) => {
    currentTarget.href = href();
  };
  return <a href={href()} onClick={follow} onPointerDown={renew} onFocus={renew} {...rest} />;
}
