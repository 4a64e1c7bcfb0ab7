// The items of a function's context menu that concern hooks, counters and the editor.
import { hasCallTree, openCapture } from '../api/captures';
import { captureUrl, fetchView, messageOf, request } from '../api/client';
import type { TableData } from '../api/types';
import type { SourcePlace } from '../details/Source';
import { membership } from '../lists/membership';
import type { NamedFunction } from '../stacks/function-menu';
import { update, type Change } from '../state/store';
import type { MenuItem } from '../ui/Menu';
import { shownDialog } from './dialog';

/** The settings that hold the filters of the Callgraph tab's tree and list. */
export const [CALLS_FILTER, FUNCTIONS_FILTER] = ['calls.filter', 'calls.list-filter'] as const;

export function inCallgraph(id: number): Change {
  return { tab: 'callgraph', selection: { kind: 'function', id } };
}

function showFailure(error: unknown): void {
  shownDialog.set({ kind: 'failure', message: messageOf(error) });
}

/** `movedTo` is the file, or a folder above it. Asks for that if the file is not found. */
export function openInEditor(place: SourcePlace, movedTo?: string): void {
  const url = captureUrl(`editor?file-id=${place.file_id ?? 0}&line=${place.line ?? 1}`);
  request(url, { method: 'POST', body: movedTo ?? '' })
    .then((answer) => answer.json() as Promise<TableData>)
    .then(({ rows }) =>
      shownDialog.set(rows[0]?.found ? null : { kind: 'moved', place, tried: movedTo }),
    )
    .catch(showFailure);
}

export function callTreeItems({ id }: NamedFunction): MenuItem[] {
  if (!hasCallTree(openCapture())) return [];
  return [
    { label: 'Butterfly and histogram', run: () => update(inCallgraph(id)) },
    { label: 'Add composite counters…', run: () => shownDialog.set({ kind: 'composites' }) },
  ];
}

export function editorItems({ id }: NamedFunction): MenuItem[] {
  const open = async () => {
    const [place] = (await fetchView<SourcePlace>('function-facts', { 'function-id': id })).rows;
    if (place) openInEditor(place);
  };
  return [{ label: 'Open in the editor', run: () => void open().catch(showFailure) }];
}

const LIST_LABELS = [
  ['tracked', 'Track', 'Untrack'],
  ['brackets', 'Add a bracket', 'Remove the bracket'],
  ['excluded', 'Exclude from instrumentation', 'Include in instrumentation'],
] as const;

export function listItems({ name }: NamedFunction): MenuItem[] {
  if (openCapture().executable === null) return [];
  const items = LIST_LABELS.map(([list, adding, removing]) => {
    const { listed, toggle } = membership(list, name);
    return { label: listed ? removing : adding, run: toggle };
  });
  return ['separator', ...items, 'separator'];
}
