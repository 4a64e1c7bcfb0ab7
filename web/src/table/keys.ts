// A table's keys.
import type { KeyBinding } from '../ui/keys';
import type { Model } from './model';

export const TABLE_KEYS: readonly KeyBinding[] = [
  { keys: ['ArrowUp', 'ArrowDown', 'Home', 'End'], description: 'Move between rows' },
  { keys: ['ArrowLeft', 'ArrowRight'], description: 'Close or open a row' },
  { keys: ['*'], description: 'Open all below a row' },
  { keys: ['Enter'], description: 'Show on the timeline' },
  { keys: ['Ctrl+f'], description: 'Filter the rows' },
  { keys: ['Ctrl+c'], description: 'Copy a row' },
  { keys: ['Shift+F10'], description: 'Open the menu of a row' },
];

function parentOf(model: Model, index: number): number {
  const depth = model.line(index)?.depth ?? 0;
  let parent = index;
  while (depth > 0 && (model.line(parent)?.depth ?? -1) >= depth) parent--;
  return parent;
}

/** The keys that move the cursor, or open and close rows. */
export function movingKeys(
  model: Model,
  cursor: number,
  pageRows: number,
  moveTo: (index: number) => void,
): Record<string, () => void> {
  const open = model.line(cursor)?.open;
  return {
    ArrowDown: () => moveTo(cursor + 1),
    ArrowUp: () => moveTo(cursor - 1),
    PageDown: () => moveTo(cursor + pageRows),
    PageUp: () => moveTo(cursor - pageRows),
    Home: () => moveTo(0),
    End: () => moveTo(model.count - 1),
    ArrowRight: () => (open ? moveTo(cursor + 1) : model.toggle?.(cursor, true, false)),
    ArrowLeft: () =>
      open ? model.toggle?.(cursor, false, false) : moveTo(parentOf(model, cursor)),
    '*': () => model.toggle?.(cursor, true, true),
  };
}
