// A main panel and a side panel, with a handle between them that resizes.
import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { usePreference } from '../state/preferences';
import { drag } from './drag';

interface SplitProps {
  /** Names the handle, and the remembered size. */
  name: string;
  side: 'left' | 'right' | 'top' | 'bottom';
  /** Of the side panel, as a CSS length, until the user has resized it. */
  initialSize: string;
  /** Without it, the main panel has all the room. */
  aside: ComponentChildren;
  children: ComponentChildren;
}

const KEY_STEP_PX = 24;
const SMALLEST_PX = 34;
const KEY_SIGNS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowUp: -1,
  ArrowRight: 1,
  ArrowDown: 1,
};

interface HandleProps {
  name: string;
  side: SplitProps['side'];
  /** The size of the side panel now, in pixels. */
  measure: () => number;
  /** Null asks for the initial size. */
  onResize: (sizePx: number | null) => void;
}

export function SplitHandle({ name, side, measure, onResize }: HandleProps) {
  const across = side === 'left' || side === 'right';
  const leading = side === 'left' || side === 'top';
  const resize = (from: number, moved: number) =>
    onResize(Math.max(SMALLEST_PX, from + (leading ? moved : -moved)));
  return (
    <div
      class="split-handle"
      role="separator"
      aria-label={`Resize ${name}`}
      aria-orientation={across ? 'vertical' : 'horizontal'}
      tabIndex={0}
      onDblClick={() => onResize(null)}
      onPointerDown={(event) => {
        const from = measure();
        drag(event, (dx, dy) => resize(from, across ? dx : dy));
      }}
      onKeyDown={(event) => {
        const sign = KEY_SIGNS[event.key];
        if (!sign || event.altKey) return;
        event.preventDefault();
        resize(measure(), sign * KEY_STEP_PX);
      }}
    />
  );
}

export function Split({ name, side, initialSize, aside, children }: SplitProps) {
  const [size, setSize] = usePreference<number | null>(`split.${name}`, null);
  const sidePanel = useRef<HTMLDivElement>(null);
  const across = side === 'left' || side === 'right';
  const leading = side === 'left' || side === 'top';
  const measure = () => sidePanel.current?.[across ? 'offsetWidth' : 'offsetHeight'] ?? 0;

  const parts = [
    <div key="main" class="panel">
      {children}
    </div>,
    <SplitHandle key="handle" name={name} side={side} measure={measure} onResize={setSize} />,
    <div
      key="side"
      ref={sidePanel}
      class="panel split-side"
      style={{ flexBasis: size ?? initialSize }}
    >
      {aside}
    </div>,
  ].slice(0, aside ? undefined : 1);
  return (
    <div class={`panel ${across ? 'split-across' : 'split-down'}`}>
      {leading ? parts.reverse() : parts}
    </div>
  );
}
