// The window: a tab for each capture, and the one that is open.
import { useEffect, useState } from 'preact/hooks';
import { captureLabel, captures, closedTabs, useShownCaptures } from '../api/captures';
import { Activity, Trouble } from '../home/Activity';
import { Home } from '../home/Home';
import { refresh } from '../home/live';
import { useObservable } from '../state/observable';
import { HOME, switchCapture, update, useStore } from '../state/store';
import { Tabs } from '../ui/Choice';
import { IconButton } from '../ui/Icon';
import { useKeys } from '../ui/keys';
import { MenuHost } from '../ui/Menu';
import { toggleTheme, useTheme } from '../ui/theme';
import { KeyList } from './KeyList';

import { Workspace } from './Workspace';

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
    if (!capture && id !== HOME) update({ capture: all.length > 0 ? 0 : HOME }, 'replace');
  }, [capture, id, all]);
  useEffect(() => void refresh(), []);
  const shown = useShownCaptures();
  const close = () => {
    if (capture) closedTabs.set([...closedTabs.get(), capture.path]);
    switchCapture(shown.findLast((each) => each !== capture)?.id ?? HOME);
  };

  return (
    <>
      <header class="title-bar">
        <img src="icon.svg" alt="" width={16} height={16} />
        <strong>Tickscope</strong>
        <Tabs
          label="Captures"
          options={[
            { value: String(HOME), label: 'Home' },
            ...shown.map((each) => ({ value: String(each.id), label: captureLabel(each) })),
          ]}
          value={String(id)}
          onChange={(to) => switchCapture(Number(to))}
        />
        {capture && <IconButton icon="close" label="Close this capture" onClick={close} />}
        <span class="spacer" />
        <Activity />
        <IconButton
          icon={dark ? 'sun' : 'moon'}
          label={dark ? 'Light theme' : 'Dark theme'}
          onClick={toggleTheme}
        />
        <IconButton icon="keyboard" label="Keys (?)" onClick={() => setListingKeys(true)} />
      </header>
      <Trouble />
      {capture && <Workspace key={`${id} ${capture.growing}`} capture={capture} />}
      {id === HOME && <Home />}
      {listingKeys && <KeyList onClose={() => setListingKeys(false)} />}
      <MenuHost />
    </>
  );
}
