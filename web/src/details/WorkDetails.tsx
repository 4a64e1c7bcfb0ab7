// Describes arguments, flows and fibers; src/analysis/timeline/element_work.h has the roles.
import { formatDuration, formatTime } from '../ui/format';
import { Link } from '../ui/Link';
import { selecting, type ElementRow } from './element';
import { Facts, Heading, RowLinks, Section } from './parts';
import type { Props } from './TimedDetails';

/** A key may come twice, so these are not Facts. */
export function Arguments({ having }: Props) {
  const rows = having('argument');
  if (rows.length === 0) return null;
  return (
    <Section title="Arguments">
      <dl class="details-facts">
        {rows.map(({ name, text }, place) => (
          <div key={place}>
            <dt>{name}</dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}

/** Each leads to the event at its other end; or to the flow, if no event was open there. */
function FlowLinks({ title, role, rows }: Pick<Props, 'rows'> & { title: string; role: string }) {
  const flows = new Map<ElementRow, ElementRow>();
  rows.forEach((flow, place) => {
    const next = rows[place + 1];
    if (flow.role === role) flows.set(next?.role === 'flow-peer' ? next : flow, flow);
  });
  const note = (row: ElementRow) =>
    `latency ${formatDuration(flows.get(row)?.duration ?? 0)}, on ${row.thread ?? ''}`;
  return <RowLinks title={title} rows={[...flows.keys()]} label={({ name }) => name} note={note} />;
}

export function FlowsAndRuns({ rows, having }: Props) {
  return (
    <>
      <FlowLinks title="Flows from" role="flow-in" rows={rows} />
      <FlowLinks title="Flows to" role="flow-out" rows={rows} />
      <RowLinks title="Its fiber ran on" rows={having('run')} label={({ name }) => name} />
    </>
  );
}

export function fiberFact({ having }: Props) {
  const [fiber] = having('fiber');
  return { Fiber: fiber && <Link to={selecting(fiber)}>{fiber.name}</Link> };
}

export function FlowDetails({ element, having }: Props) {
  const { name, start, duration, signalled_by, thread } = element;
  return (
    <>
      <Heading title={name} aside={formatDuration(duration)} />
      <Facts
        of={{
          Latency: formatDuration(duration),
          Start: formatTime(start),
          From: signalled_by,
          To: thread,
        }}
      />
      <RowLinks title="Goes out of" rows={having('source')} label={(row) => row.name} />
      <RowLinks title="Comes into" rows={having('target')} label={(row) => row.name} />
    </>
  );
}
