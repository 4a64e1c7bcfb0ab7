// The kinds that are made of call stacks: samples, and time off a core.
import type { Options } from '../../api/client';
import { TrackButton } from '../../lists/Tracking';
import { StackTree } from '../../stacks/StackTree';
import { timedLink } from '../../table/links';
import { Table } from '../../table/Table';
import { useInsideEvent } from '../inside-event';
import type { Kind, KindProps } from '../kind';
import { SummaryOrItems } from '../SummaryOrItems';

interface StacksProps extends KindProps {
  name: string;
  setting: string;
  options?: Options;
}

const SAMPLED = 'Sampled functions';
const WAITS = 'Time off a core';
const OF_WAITS = { waits: true };

function Stacks({ within, options, ...rest }: StacksProps) {
  const [inside, choice] = useInsideEvent(rest.setting, within);
  const all = { ...within, ...options, ...inside };
  return (
    <StackTree
      {...rest}
      view="stacks"
      options={all}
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
  Content: ({ within }) => (
    <Stacks name={WAITS} setting="range" within={within} options={OF_WAITS} />
  ),
};

export const allSamples: Kind = {
  value: 'samples',
  label: SAMPLED,
  Content: ({ within }) => <Stacks name="Stack Analysis" setting="stacks" within={within} />,
};

export const allWaits: Kind = {
  value: 'waits',
  label: WAITS,
  Content: ({ within }) => (
    <Stacks name={WAITS} setting="stacks" within={within} options={OF_WAITS} />
  ),
};
