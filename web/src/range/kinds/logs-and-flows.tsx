// The lists of logs and of flows.
import type { Row } from '../../api/types';
import type { Selection } from '../../state/selection';
import { usePreference } from '../../state/preferences';
import { timedLink } from '../../table/links';
import { Table } from '../../table/Table';
import { Dropdown } from '../../ui/Choice';
import type { Kind, KindProps } from '../kind';

const LEVELS = ['trace', 'debug', 'info', 'warning', 'error', 'fatal'].map((value) => ({
  value,
  label: value === 'trace' ? 'All levels' : `From ${value} up`,
}));
const logLink = timedLink('marker');

function Logs({ within }: KindProps) {
  const [level, setLevel] = usePreference<string>('logs.level', 'trace');
  return (
    <Table
      name="Logs"
      source={{ view: 'logs', options: { ...within, level }, kind: 'marker' }}
      link={logLink}
      tools={<Dropdown label="Level" value={level} options={LEVELS} onChange={setLevel} />}
    />
  );
}

function flowLink({ process_id, start, latency }: Row): Selection {
  const duration = Number(latency);
  return { kind: 'flow', lane: Number(process_id), start: Number(start), duration, id: duration };
}

export const logs: Kind = { value: 'logs', label: 'Logs', Content: Logs };

export const flows: Kind = {
  value: 'flows',
  label: 'Flows',
  Content: ({ within }) => (
    <Table name="Flows" source={{ view: 'flows', options: within }} link={flowLink} />
  ),
};
