// The two ways to get a title: launching one, and attaching to one.
import { useEffect, useState } from 'preact/hooks';
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import type { Row } from '../api/types';
import { usePreference } from '../state/preferences';
import { Table } from '../table/Table';
import { Card } from '../ui/Card';
import { Icon } from '../ui/Icon';
import { Field } from './fields';
import { homeUrl, order } from './live';

const LIST_PERIOD_MS = 2000;

const FIELDS = [
  { name: 'program', label: 'Program', placeholder: '/path/to/game, or a name in PATH' },
  { name: 'arguments', label: 'Arguments', placeholder: '--level 3 "two words"' },
  { name: 'directory', label: 'Directory', placeholder: 'the viewer’s own' },
  { name: 'environment', label: 'Environment', placeholder: 'NAME=value, one on each line' },
  {
    name: 'title',
    label: 'Title',
    placeholder: 'for a launcher: the name of the game that it starts',
  },
] as const;

export function Launch() {
  const [form, setForm] = usePreference<Record<string, string>>('home.launch', {});
  const onSubmit = (event: Event) => {
    event.preventDefault();
    order('launch', form);
  };
  return (
    <Card title="Launch Process">
      <form class="home-form" onSubmit={onSubmit}>
        {FIELDS.map(({ name, ...field }) => (
          <Field
            key={name}
            {...field}
            lines={name === 'environment'}
            value={form[name] ?? ''}
            onInput={(value) => setForm({ ...form, [name]: value })}
          />
        ))}
        <div class="actions">
          <span class="muted spacer">It runs without a shell, and outlives the viewer.</span>
          <button class="primary" disabled={!form.program?.trim()}>
            <Icon name="play" /> Launch
          </button>
        </div>
      </form>
    </Card>
  );
}

export function Attach() {
  const [round, setRound] = useState(0);
  useEffect(() => {
    const timer = setTimeout(() => setRound(round + 1), LIST_PERIOD_MS);
    return () => clearTimeout(timer);
  }, [round]);
  const { data } = useLoad(String(round), (signal) => fetchTable(homeUrl('processes'), signal));
  // The table is given new rows only when the set of processes changes, so the cursor holds still.
  const [shown, setShown] = useState(data);
  const pidsOf = (table: typeof data) => table?.rows.map(({ pid }) => pid).join();
  if (pidsOf(data) !== pidsOf(shown)) setShown(data);

  const [chosen, setChosen] = useState<Row | null>(null);
  const attach = ({ pid }: Row) => order('attach', { pid: Number(pid) });
  return (
    <Card
      title="Attach to Process"
      class="home-list"
      tools={
        <>
          <span class="spacer" />
          <button class="primary" disabled={!chosen} onClick={() => chosen && attach(chosen)}>
            {chosen ? `Attach to ${String(chosen.name)} (${String(chosen.pid)})` : 'Attach'}
          </button>
        </>
      }
    >
      {shown && <Table name="Processes" source={shown} onCursor={setChosen} onActivate={attach} />}
    </Card>
  );
}
