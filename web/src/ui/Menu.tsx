// Context menus and menus under buttons. One is open at a time.
import { useLayoutEffect, useRef } from 'preact/hooks';
import { Observable, useObservable } from '../state/observable';
import { Icon } from './Icon';

export interface MenuAction {
  label: string;
  run: () => void;
  checked?: boolean;
  disabled?: boolean;
  /** The key that does the same. */
  hint?: string;
}

export type MenuItem = MenuAction | 'separator';

interface OpenMenu {
  x: number;
  y: number;
  items: readonly MenuItem[];
}

const openMenu = new Observable<OpenMenu | null>(null);

/** Opens at the pointer for a `contextmenu` event, and under the button for a `click`. */
export function showMenu(at: MouseEvent | Element, items: readonly MenuItem[]): void {
  if (at instanceof MouseEvent) at.preventDefault();
  if (at instanceof MouseEvent && at.type !== 'click') {
    openMenu.set({ x: at.clientX, y: at.clientY, items });
    return;
  }
  const anchor = at instanceof MouseEvent ? (at.currentTarget as Element) : at;
  const { left, bottom } = anchor.getBoundingClientRect();
  openMenu.set({ x: left, y: bottom + 2, items });
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
  event.preventDefault();
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>('button:enabled')];
  const current = buttons.findIndex((button) => button === document.activeElement);
  buttons.at((current + (event.key === 'ArrowDown' ? 1 : -1)) % buttons.length)?.focus();
}

function Menu({ x, y, items }: OpenMenu) {
  // A modal <dialog> lies above all else, keeps the focus, and gives it back when it closes.
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const menu = element.current;
    if (!menu) return;
    menu.showModal();
    menu.style.left = `${Math.max(0, Math.min(x, innerWidth - menu.offsetWidth - 4))}px`;
    menu.style.top = `${Math.max(0, Math.min(y, innerHeight - menu.offsetHeight - 4))}px`;
  }, [x, y]);
  const close = () => {
    element.current?.close();
    openMenu.set(null);
  };
  return (
    <dialog
      ref={element}
      class="menu"
      onCancel={close}
      onPointerDown={(event) => event.target === event.currentTarget && close()}
      onContextMenu={(event) => event.preventDefault()}
    >
      <div role="menu" onKeyDown={moveFocus}>
        {items.map((item, index) =>
          item === 'separator' ? (
            <hr key={index} />
          ) : (
            <button
              key={index}
              role={item.checked === undefined ? 'menuitem' : 'menuitemcheckbox'}
              aria-checked={item.checked}
              disabled={item.disabled}
              onPointerMove={(event) => event.currentTarget.focus()}
              onClick={() => {
                close();
                item.run();
              }}
            >
              <span class="menu-check">{item.checked && <Icon name="check" />}</span>
              <span class="clip">{item.label}</span>
              <span class="menu-hint" aria-hidden="true">
                {item.hint}
              </span>
            </button>
          ),
        )}
      </div>
    </dialog>
  );
}

/** Rendered once, by the App. */
export function MenuHost() {
  const menu = useObservable(openMenu);
  return menu && <Menu {...menu} />;
}
