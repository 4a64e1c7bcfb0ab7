// The context menu of a function, wherever one is named: in any table, flame graph or call stack.
import { fetchView, hasServer } from '../api/client';
import type { Row } from '../api/types';
import { callTreeItems, editorItems, listItems } from '../calls/menu';
import { shownCode } from '../details/FunctionCode';
import { shownSource, type SourcePlace } from '../details/Source';
import { deeperItems } from '../home/deeper';
import { whatIfItems } from '../predict/menu';
import { update } from '../state/store';
import { copyText } from '../ui/export';
import type { MenuItem } from '../ui/Menu';

export interface NamedFunction {
  id: number;
  name: string;
}

/** Opens Stack Analysis, rooted at the function. */
function analyse({ id }: NamedFunction, inverted: boolean): void {
  const settings = {
    'range.tab': 'stacks',
    'stacks.root': String(id),
    'stacks.inverted': inverted ? 'yes' : '',
  };
  update({ tab: 'timeline', settings }, 'push');
}

async function showSource({ id }: NamedFunction): Promise<void> {
  const { rows } = await fetchView<SourcePlace>('function-facts', { 'function-id': id });
  shownSource.set(rows[0] ?? null);
}

/** Each gives its items for a function, or none. Only the last works without a server. */
const ITEMS: readonly ((of: NamedFunction) => readonly MenuItem[])[] = [
  callTreeItems,
  (of) => [
    { label: 'Callees, in Stack Analysis', run: () => analyse(of, false) },
    { label: 'Callers, in Stack Analysis', run: () => analyse(of, true) },
  ],
  ({ name }) => whatIfItems('function', name),
  deeperItems,
  listItems,
  editorItems,
  (of) => [
    { label: 'Show source', run: () => void showSource(of).catch(reportError) },
    { label: 'Show source and disassembly', run: () => shownCode.set(of) },
  ],
  (of) => [{ label: 'Copy the function’s name', run: () => copyText(of.name) }],
];

/** For a row with `function_id`, and its name under `function` or `name`. */
export function functionMenu(row: Row): MenuItem[] {
  const { function_id: id } = row;
  const name = String(row.function ?? row.name ?? '');
  const offered = hasServer() ? ITEMS : ITEMS.slice(-1);
  return typeof id === 'number' ? offered.flatMap((items) => items({ id, name })) : [];
}
