// The window of an exported page: its tabs, and what it leaves out.
import './standalone.css';
import { useEffect, useState } from 'preact/hooks';
import type { CaptureFacts } from '../api/captures';
import { KeyList } from '../shell/KeyList';
import { update, useStore } from '../state/store';
import { SummaryTab } from '../summary/SummaryTab';
import { Tabs } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { IconButton } from '../ui/Icon';
import { useKeys } from '../ui/keys';
import { MenuHost } from '../ui/Menu';
import { Banner, Guard } from '../ui/Notice';
import { toggleTheme, useTheme } from '../ui/theme';
import { FlamesTab, HitchesTab, TimelineTab } from './tabs';

const TABS = [
  { value: 'summary', label: 'Summary', Content: SummaryTab },
  { value: 'hitches', label: 'Hitches', Content: HitchesTab },
  { value: 'flames', label: 'Flame Graphs', Content: FlamesTab },
  { value: 'timeline', label: 'Timeline', Content: TimelineTab },
] as const;

export function Page({ capture, leftOut }: { capture: CaptureFacts; leftOut: readonly string[] }) {
  const name = useStore((state) => state.tab);
  const tab = TABS.find(({ value }) => value === name) ?? TABS[0];
  const [dialog, setDialog] = useState<'keys' | 'left out' | null>(null);
  const dark = useTheme() === 'dark';
  useKeys('Viewer', [{ keys: ['?'], description: 'List the keys', run: () => setDialog('keys') }]);
  // The Summary links to the lanes of cores, which the page lacks.
  const lanes = useStore((state) => state.lanes);
  useEffect(() => {
    if (lanes !== 'threads') update({ lanes: 'threads' }, 'replace');
  }, [lanes]);
  return (
    <>
      <header class="title-bar">
        <img
          src={document.querySelector<HTMLLinkElement>('link[rel=icon]')?.href}
          alt=""
          width={16}
          height={16}
        />
        <strong>Tickscope</strong>
        <span class="clip">{capture.name}</span>
        <span class="spacer" />
        <IconButton
          icon={dark ? 'sun' : 'moon'}
          label={dark ? 'Light theme' : 'Dark theme'}
          onClick={toggleTheme}
        />
        <IconButton icon="keyboard" label="Keys (?)" onClick={() => setDialog('keys')} />
      </header>
      <nav class="toolbar main-toolbar">
        <Tabs
          label="Views"
          options={TABS}
          value={tab.value}
          onChange={(to) => update({ tab: to })}
        />
        <span class="spacer" />
        <button onClick={() => setDialog('left out')}>
          What this page leaves out
          <span class="tag">{leftOut.length}</span>
        </button>
      </nav>
      {capture.damage !== null && <Banner>{capture.damage}</Banner>}
      <main class="panel" role="tabpanel" aria-label={tab.label}>
        <Guard key={tab.value}>
          <tab.Content />
        </Guard>
      </main>
      {dialog === 'keys' && <KeyList onClose={() => setDialog(null)} />}
      {dialog === 'left out' && (
        <Dialog title="What This Page Leaves Out" onClose={() => setDialog(null)}>
          <ul class="left-out">
            {leftOut.map((sentence) => (
              <li key={sentence}>{sentence}</li>
            ))}
          </ul>
        </Dialog>
      )}
      <MenuHost />
    </>
  );
}
