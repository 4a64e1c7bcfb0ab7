// Describes a span of any shown stream, by the columns of its row in the view "spans".
import { ns } from '../api/client';
import { useView } from '../api/hooks';
import type { Row } from '../api/types';
import { formatCell } from '../table/cells';
import { formatDuration } from '../ui/format';
import { CallStack } from './CallStack';
import { colorOf, Facts, Heading, RowLinks, Section } from './parts';
import type { Props } from './TimedDetails';

export function SpanDetails({ element, having }: Props) {
  const { name, lane, start, duration, id, stream } = element;
  const at = ns(Math.max(start, 0));
  const { data } = useView<Row>('spans', { stream: stream ?? '', from: at, to: at });
  const row = data?.rows.find(
    (of) => of.lane_id === lane && of.span_id === id && of.start === start,
  );
  const facts = (data?.columns ?? [])
    .filter(({ key, use }) => use === 'shown' && row?.[key] != null)
    .filter(({ key }) => key !== 'name' && key !== 'stack_id')
    .map(({ key, title, kind }) => [title, formatCell(row?.[key], kind)] as const);
  return (
    <>
      <Heading title={name} color={colorOf(element)} aside={formatDuration(duration)} />
      <Facts of={Object.fromEntries(facts)} />
      {typeof row?.stack_id === 'number' && (
        <Section title="Call stack">
          <CallStack key={row.stack_id} id={row.stack_id} />
        </Section>
      )}
      <RowLinks title="Inside" rows={having('parent').toReversed()} label={(of) => of.name} />
    </>
  );
}
