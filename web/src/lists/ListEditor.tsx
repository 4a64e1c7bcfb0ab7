// Edits the lists of functions that later captures of an executable use.
import './lists.css';
import { useState } from 'preact/hooks';
import { Tabs } from '../ui/Choice';
import { IconButton } from '../ui/Icon';
import { Banner, Empty } from '../ui/Notice';
import { FunctionSelector, type FunctionSource } from './FunctionSelector';
import { changeList, useLists, type ListName } from './store';

const LISTS = [
  {
    value: 'tracked',
    label: 'Tracked',
    effect: 'A timing capture shows each call of these on the Functions lane.',
  },
  {
    value: 'brackets',
    label: 'Brackets',
    effect: 'Each call of these becomes an event, nested among the program’s own.',
  },
  {
    value: 'excluded',
    label: 'Excluded',
    effect: 'These are never hooked, and their time counts as their callers’.',
  },
] as const;

interface ListEditorProps {
  /** Its path or its name. The lists are kept under the name. */
  executable: string;
  /** Where the selector looks; by default in the executable. */
  source?: FunctionSource;
}

/** It is a .panel. */
export function ListEditor({ executable, source = { program: executable } }: ListEditorProps) {
  const { entries, error, busy } = useLists(executable);
  const [list, setList] = useState<ListName>('tracked');
  const [typed, setTyped] = useState('');
  const [selecting, setSelecting] = useState(false);
  const add = (names: readonly string[]) => void changeList(executable, list, 'add', names);
  const options = LISTS.map(({ value, label }) => ({
    value,
    label: `${label} (${entries[value].length})`,
  }));
  const submit = (event: Event) => {
    event.preventDefault();
    add([typed]);
    setTyped('');
  };
  return (
    <div class="panel list-editor" aria-busy={busy}>
      <div class="toolbar">
        <Tabs label="Lists" options={options} value={list} onChange={setList} />
      </div>
      {error !== undefined && <Banner>{error}</Banner>}
      <p class="muted">{LISTS.find(({ value }) => value === list)?.effect}</p>
      {entries[list].length === 0 ? (
        <Empty title="This list is empty">Add a function here, or from its context menu.</Empty>
      ) : (
        <ul class="scroll" aria-label="Entries">
          {entries[list].map((entry) => (
            <li key={entry}>
              <span class="mono clip spacer" title={entry}>
                {entry}
              </span>
              <IconButton
                icon="close"
                label={`Remove ${entry}`}
                onClick={() => void changeList(executable, list, 'remove', [entry])}
              />
            </li>
          ))}
        </ul>
      )}
      <form onSubmit={submit}>
        <input
          aria-label="A name or a glob"
          placeholder="A name, or a glob such as physics_*"
          spellcheck={false}
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button disabled={typed.trim() === ''}>Add</button>
        <button type="button" onClick={() => setSelecting(true)}>
          Select…
        </button>
      </form>
      {selecting && (
        <FunctionSelector source={source} onChoose={add} onClose={() => setSelecting(false)} />
      )}
    </div>
  );
}
