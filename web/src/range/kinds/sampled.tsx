// The kinds that are made of call stacks: samples, and time off a core.
import { TrackButton } from '../../lists/Tracking';
import { StackTree, type StackSource } from '../../stacks/StackTree';
import { timedLink } from '../../table/links';
import { Table } from '../../table/Table';
import { useInsideEvent } from '../inside-event';
import type { Kind, KindProps } from '../kind';
import { SummaryOrItems } from '../SummaryOrItems';

interface StacksProps extends KindProps {
  name: string;
  setting: string;
  source?: StackSource;
}

const SAMPLED = 'Sampled functions';
const WAITS = 'Time off a core';

function Stacks({ within, source = 'samples', ...rest }: StacksProps) {
  const [inside, choice] = useInsideEvent(rest.setting, within);
  return (
    <StackTree
      {...rest}
      source={source}
      options={{ ...within, ...inside }}
      tools={
        <>
          {choice}
          {rest.setting === 'stacks' && <TrackButton />}
        </>
      }
    />
  );
}

export function Samples({ name, setting, within }: StacksProps) {
  const [inside, choice] = useInsideEvent(setting, within);
  const source = {
    view: 'sample-list',
    options: { ...within, ...inside },
    kind: 'sample' as const,
  };
  return <Table name={name} source={source} link={timedLink('sample')} tools={choice} />;
}

export const sampledFunctions: Kind = {
  value: 'samples',
  label: SAMPLED,
  Content: ({ within }) => (
    <SummaryOrItems
      summary={<Stacks name={SAMPLED} setting="range" within={within} />}
      items={<Samples name="Samples" setting="range" within={within} />}
    />
  ),
};

export const waitStacks: Kind = {
  value: 'waits',
  label: WAITS,
  Content: ({ within }) => <Stacks name={WAITS} setting="range" within={within} source="waits" />,
};

export const allSamples: Kind = {
  value: 'samples',
  label: SAMPLED,
  Content: ({ within }) => <Stacks name="Stack Analysis" setting="stacks" within={within} />,
};

export const allWaits: Kind = {
  value: 'waits',
  label: WAITS,
  Content: ({ within }) => <Stacks name={WAITS} setting="stacks" within={within} source="waits" />,
};
