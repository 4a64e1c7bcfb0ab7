// Whether a function of the open capture is on a list, and the means to change that.
import { openCapture } from '../api/captures';
import { shownDialog } from '../calls/dialog';
import { changeList, listsOf, type ListName } from './store';

export interface Membership {
  listed: boolean;
  toggle: () => void;
}

/** A function is added by its name, which stands for its overloads too. The selector adds one of
 * those by its signature, so that counts as well. */
export function membership(list: ListName, name: string): Membership {
  const executable = openCapture().executable ?? '';
  const lists = listsOf(executable);
  const entries = lists
    .get()
    .entries[list].filter(
      (entry) => entry === name || entry.startsWith(`${name}(`) || name.startsWith(`${entry}(`),
    );
  const listed = entries.length > 0;
  const toggle = async () => {
    await changeList(executable, list, listed ? 'remove' : 'add', listed ? entries : [name]);
    const { error } = lists.get();
    if (error !== undefined) shownDialog.set({ kind: 'failure', message: error });
  };
  return { listed, toggle: () => void toggle() };
}
