// One capture: its toolbar and its open tab.
import type { CaptureFacts } from '../api/captures';
import { FunctionDialogs, ListsButton } from '../calls/FunctionDialogs';
import { FunctionCodeHost } from '../details/FunctionCode';
import { SourceHost } from '../details/Source';
import { LiveBar } from '../live/LiveBar';
import { WhatIfHost } from '../predict/WhatIf';
import { update, useStore } from '../state/store';
import { Segmented, Tabs } from '../ui/Choice';
import { ToolbarSlot } from '../ui/InToolbar';
import { useKeys } from '../ui/keys';
import { Banner, Guard } from '../ui/Notice';
import { ExportButton } from './ExportButton';
import { ProcessesButton } from './Processes';
import { tabsOf } from './tabs';

const LANES = [
  { value: 'threads', label: 'Threads' },
  { value: 'cores', label: 'Cores' },
] as const;

function LaneChoice() {
  const lanes = useStore((state) => state.lanes);
  useKeys('Viewer', [
    {
      keys: ['c'],
      description: 'Switch between threads and cores',
      run: () => update({ lanes: lanes === 'cores' ? 'threads' : 'cores' }),
    },
  ]);
  return (
    <Segmented
      label="Lanes"
      options={LANES}
      value={lanes}
      onChange={(to) => update({ lanes: to })}
    />
  );
}

export function Workspace({ capture }: { capture: CaptureFacts }) {
  const name = useStore((state) => state.tab);
  const tabs = tabsOf(capture);
  const tab = tabs.find(({ value }) => value === name) ?? tabs[0];
  useKeys(
    'Viewer',
    tabs.map(({ value, label }, index) => ({
      keys: [String(index + 1)],
      description: `Go to ${label}`,
      run: () => update({ tab: value }),
    })),
  );
  return (
    <>
      <nav class="toolbar main-toolbar">
        <Tabs
          label="Views"
          options={tabs}
          value={tab.value}
          onChange={(to) => update({ tab: to })}
        />
        <span class="spacer" />
        <ToolbarSlot />
        {tab.value === 'timeline' && <LaneChoice />}
        {capture.executable && <ListsButton executable={capture.executable} />}
        <ProcessesButton />
        <ExportButton />
      </nav>
      {capture.growing > 0 && <LiveBar capture={capture} />}
      {capture.damage !== null && <Banner>{capture.damage}</Banner>}
      <main class="panel" role="tabpanel" aria-label={tab.label}>
        <Guard key={tab.value === 'timeline' ? tab.value : `${tab.value} ${capture.duration}`}>
          <tab.Content />
        </Guard>
      </main>
      <SourceHost />
      <FunctionCodeHost />
      <FunctionDialogs />
      <WhatIfHost />
    </>
  );
}
