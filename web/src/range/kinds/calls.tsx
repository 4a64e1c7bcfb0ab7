// The kinds that are made of hooked calls.
import { useCapture } from '../../api/captures';
import { useChoice } from '../../state/store';
import { timedLink } from '../../table/links';
import { Table } from '../../table/Table';
import { Segmented } from '../../ui/Choice';
import { Toolbar } from '../../ui/Toolbar';
import type { Kind, KindProps } from '../kind';
import { plainKind } from './plain';
import { Samples } from './sampled';

const HOOKED = { value: 'hooked', label: 'Hooked' } as const;
const SAMPLED = { value: 'sampled', label: 'Sampled' } as const;

export const hookedCalls = plainKind({
  label: 'Hooked calls',
  summary: 'call-totals',
  items: 'call-list',
  kind: 'call',
});

function FunctionCalls({ within }: KindProps) {
  const origins = useCapture().calls > 0 ? ([HOOKED, SAMPLED] as const) : ([SAMPLED] as const);
  const [origin, setOrigin] = useChoice<'hooked' | 'sampled'>('list.calls', origins);
  const source = { view: 'call-list', options: within, kind: 'call' as const };
  return (
    <>
      {origins.length > 1 && (
        <Toolbar>
          <Segmented label="Calls" options={origins} value={origin} onChange={setOrigin} />
        </Toolbar>
      )}
      {origin === 'hooked' ? (
        <Table name="Function Calls" source={source} link={timedLink('call')} />
      ) : (
        <Samples name="Function Calls" setting="list" within={within} />
      )}
    </>
  );
}

export const functionCalls: Kind = {
  value: 'function-calls',
  label: 'Function Calls',
  Content: FunctionCalls,
};
