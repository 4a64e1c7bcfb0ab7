// Chooses a kind of capture and takes it, and shows the command that would do the same.
import { useState } from 'preact/hooks';
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { ListEditor } from '../lists/ListEditor';
import { Card } from '../ui/Card';
import { Tabs } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { copyText } from '../ui/export';
import { useAccess } from './access';
import {
  CallgraphOptions,
  InstructionOptions,
  PlainOptions,
  SummaryOptions,
  TimingOptions,
} from './CaptureOptions';
import { homeUrl, startCapture, type Asked, type LiveState } from './live';
import { fetchForm, optionsOf, useSettings, type Settings } from './settings';

const KINDS = [
  { value: 'timing', label: 'Timing', Options: TimingOptions },
  { value: 'summary', label: 'Function Summary', Options: SummaryOptions },
  { value: 'callgraph', label: 'Callgraph', Options: CallgraphOptions },
  { value: 'instructions', label: 'Instructions', Options: InstructionOptions },
] as const;

function buttonLabel({ type, mode }: Settings): string {
  if (type !== 'timing' || mode === 'immediate') return 'Capture';
  return mode === 'flight' ? 'Arm the flight recorder' : 'Start recording';
}

function Command({ asked, pid }: { asked: Asked; pid: number | null }) {
  const url = homeUrl('command', asked);
  const { data } = useLoad(pid === null ? null : `${pid} ${url}`, (signal) =>
    fetchTable<{ command: string }>(url, signal),
  );
  const command = data?.rows[0]?.command;
  return command ? (
    <div class="home-command">
      <code aria-label="Equivalent command">
        {command.split(' ').flatMap((word, at) => [at ? ' ' : '', <span key={at}>{word}</span>])}
      </code>
      <button onClick={() => copyText(command)}>Copy</button>
    </div>
  ) : null;
}

export function CaptureCard({ state }: { state: LiveState }) {
  const [settings, change] = useSettings();
  const [editing, setEditing] = useState(false);
  const { value, Options } = KINDS.find((kind) => kind.value === settings.type) ?? KINDS[0];
  const pid = state.running ? state.pid : null;
  const form = useLoad('form', fetchForm).data;
  const access = useAccess();
  const asked = optionsOf(settings, form?.filter((option) => access.allows(option.access)) ?? []);
  const incomplete = 'function' in asked && asked.function === '';
  const opens = value !== 'timing' || settings.mode === 'immediate';
  return (
    <Card
      title="Take a capture"
      class="home-capture"
      tools={
        <>
          <span class="spacer" />
          <button disabled={!state.program} onClick={() => setEditing(true)}>
            Function lists…
          </button>
        </>
      }
    >
      <div class="toolbar">
        <Tabs label="Kind" options={KINDS} value={value} onChange={(type) => change({ type })} />
      </div>
      <div class="home-form scroll">
        <Options settings={settings} change={change} pid={pid} access={access} />
        <PlainOptions settings={settings} change={change} form={form ?? []} access={access} />
      </div>
      <footer>
        <Command key={editing} asked={asked} pid={pid} />
        <button
          class="primary"
          disabled={pid === null || state.phase !== 'idle' || incomplete || !form}
          onClick={() => startCapture(asked, opens)}
        >
          {buttonLabel(settings)}
        </button>
      </footer>
      {editing && state.program && pid !== null && (
        <Dialog title="Function lists" width={560} height={420} onClose={() => setEditing(false)}>
          <ListEditor executable={state.program} source={{ pid }} />
        </Dialog>
      )}
    </Card>
  );
}
