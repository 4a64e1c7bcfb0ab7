// The window: a tab for each capture, and the one that is open.
import { useEffect, useState } from 'preact/hooks';
import { captures, type CaptureFacts } from '../api/captures';
import { useObservable } from '../state/observable';
import { switchCapture, useStore } from '../state/store';
import { Tabs } from '../ui/Choice';
import { IconButton } from '../ui/Icon';
import { useKeys } from '../ui/keys';
import { MenuHost } from '../ui/Menu';
import { toggleTheme, useTheme } from '../ui/theme';
import { KeyList } from './KeyList';
import { Welcome } from './Welcome';
import { Workspace } from './Workspace';

/** Files of one name are told apart by their paths. */
function labelOf({ id, name, path }: CaptureFacts, all: readonly CaptureFacts[]): string {
  return all.some((other) => other.name === name && other.id !== id) ? path : name;
}

export function App() {
  const all = useObservable(captures);
  const id = useStore((state) => state.capture);
  const capture = all[id];
  const [listingKeys, setListingKeys] = useState(false);
  const dark = useTheme() === 'dark';
  useKeys('Viewer', [
    { keys: ['?'], description: 'List the keys', run: () => setListingKeys(true) },
    { keys: ['Alt+ArrowLeft'], description: 'Go back to the previous selection or tab' },
  ]);
  useEffect(() => {
    document.title = capture ? `${capture.name} – Tickscope` : 'Tickscope';
    if (!capture && all.length > 0) switchCapture(0);
  }, [capture, all]);

  return (
    <>
      <header class="title-bar">
        <img src="icon.svg" alt="" width={16} height={16} />
        <strong>Tickscope</strong>
        <Tabs
          label="Captures"
          options={all.map((each) => ({ value: String(each.id), label: labelOf(each, all) }))}
          value={String(id)}
          onChange={(to) => switchCapture(Number(to))}
        />
        <span class="spacer" />
        <IconButton
          icon={dark ? 'sun' : 'moon'}
          label={dark ? 'Light theme' : 'Dark theme'}
          onClick={toggleTheme}
        />
        <IconButton icon="keyboard" label="Keys (?)" onClick={() => setListingKeys(true)} />
      </header>
      {capture && <Workspace key={id} capture={capture} />}
      {all.length === 0 && <Welcome />}
      {listingKeys && <KeyList onClose={() => setListingKeys(false)} />}
      <MenuHost />
    </>
  );
}
