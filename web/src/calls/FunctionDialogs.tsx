// The dialogs about functions, and the toolbar's button for the lists.
import { useState } from 'preact/hooks';
import { useCapture } from '../api/captures';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { SourcePlace } from '../details/Source';
import { ListEditor } from '../lists/ListEditor';
import { useLists } from '../lists/store';
import { useObservable } from '../state/observable';
import { Dialog } from '../ui/Dialog';
import { Banner } from '../ui/Notice';
import { useChosenComposites, type CompositeRow } from './composites';
import { shownDialog } from './dialog';
import { openInEditor } from './menu';

const close = () => shownDialog.set(null);
const closeButton = <button onClick={close}>Close</button>;

function Lists() {
  const executable = useCapture().executable ?? '';
  const footer = (
    <>
      <span class="muted spacer">
        They are saved at once. <code>tickscope record --saved-lists</code> uses them.
      </span>
      {closeButton}
    </>
  );
  const title = `Function Lists of ${executable.split('/').at(-1)}`;
  return (
    <Dialog title={title} width={620} height={440} footer={footer} onClose={close}>
      <ListEditor executable={executable} />
    </Dialog>
  );
}

function Composites() {
  const [chosen, setChosen] = useChosenComposites();
  const toggle = (key: string) =>
    setChosen(chosen.includes(key) ? chosen.filter((each) => each !== key) : [...chosen, key]);
  return (
    <Dialog title="Composite Counters" width={620} footer={closeButton} onClose={close}>
      <Loaded from={useView<CompositeRow>('composite-counters')}>
        {({ rows, notes }) => (
          <>
            <div class="dialog-text composites">
              {rows.map(({ composite, title, counters, recorded }) => (
                <>
                  <label key={composite}>
                    <input
                      type="checkbox"
                      disabled={!recorded}
                      checked={!!recorded && chosen.includes(composite)}
                      onChange={() => toggle(composite)}
                    />
                    {title}
                  </label>
                  <span class="muted">
                    {recorded ? '' : 'needs '}
                    <code>--pmc {counters}</code>
                  </span>
                </>
              ))}
            </div>
            <p class="dialog-text muted">{notes.join(' ')}</p>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Moved({ place, tried }: { place: SourcePlace; tried?: string }) {
  const [path, setPath] = useState('');
  const submit = (event: Event) => {
    event.preventDefault();
    openInEditor(place, path.trim());
  };
  return (
    <Dialog title="Where is the file?" width={620} onClose={close}>
      {tried !== undefined && <Banner>It is not at {tried} either.</Banner>}
      <p class="dialog-text">
        <code>{place.file}</code> has moved. Give its path, or a folder above it, on the machine
        that runs <code>tickscope view</code>. Its neighbours are then looked for there too.
      </p>
      <form class="ask-path" onSubmit={submit}>
        <input
          aria-label="Path"
          autofocus
          spellcheck={false}
          value={path}
          onInput={(event) => setPath(event.currentTarget.value)}
        />
        <button class="primary" disabled={path.trim() === ''}>
          Open
        </button>
      </form>
    </Dialog>
  );
}

/** Rendered once, by the Workspace. */
export function FunctionDialogs() {
  const dialog = useObservable(shownDialog);
  if (dialog?.kind === 'lists') return <Lists />;
  if (dialog?.kind === 'composites') return <Composites />;
  if (dialog?.kind === 'moved') return <Moved {...dialog} />;
  return (
    dialog && (
      <Dialog title="That did not work" footer={closeButton} onClose={close}>
        <p class="dialog-text" role="alert">
          {dialog.message}
        </p>
      </Dialog>
    )
  );
}

/** It also loads the lists, for the menus and the checkboxes. */
export function ListsButton({ executable }: { executable: string }) {
  const { entries, busy } = useLists(executable);
  const count = Object.values(entries).flat().length;
  return (
    <button
      title="The tracked functions, brackets and exclusions for later captures"
      aria-busy={busy}
      onClick={() => shownDialog.set({ kind: 'lists' })}
    >
      Function lists
      {count > 0 && <span class="tag">{count}</span>}
    </button>
  );
}
