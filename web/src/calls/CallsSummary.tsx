// The Summary tab of a Function Summary or a Callgraph capture.
import { useCapture } from '../api/captures';
import type { Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { SourceLink, type SourcePlace } from '../details/Source';
import { membership } from '../lists/membership';
import { listsOf } from '../lists/store';
import { useObservable } from '../state/observable';
import { update, type Change } from '../state/store';
import { Crash } from '../summary/Crash';
import { Facts, Warnings } from '../summary/SummaryTab';
import type { CellRenderers } from '../table/parts';
import { Table } from '../table/Table';
import { Card } from '../ui/Card';
import { formatCount } from '../ui/format';
import { Link } from '../ui/Link';
import { CALLS_FILTER, FUNCTIONS_FILTER, inCallgraph } from './menu';

interface ListingProps {
  title: string;
  view: string;
  options?: Options;
  /** The first is a link, if there is a destination. */
  columns: readonly [string, ...string[]];
  destination?: (row: Row) => Change;
  /** Where the rest of its rows are. */
  rest?: Change;
  cells?: CellRenderers;
  wide?: boolean;
  /** Its last row is the point, so that is scrolled to. */
  endsInPoint?: boolean;
}

export const SOURCE_CELL: CellRenderers = {
  file: (row) => row.file_id != null && <SourceLink {...(row as Row & SourcePlace)} />,
};

/** A filter that was left there might hide the function. */
const toCallgraph = (row: Row) => ({
  ...inCallgraph(Number(row.function_id)),
  settings: { [CALLS_FILTER]: undefined, [FUNCTIONS_FILTER]: undefined },
});

export function Listing(props: ListingProps) {
  const { title, view, options, columns, destination, rest, cells, wide, endsInPoint } = props;
  const listing = useView(view, options);
  const { rows = [], total = 0 } = listing.data ?? {};
  const asLink = (row: Row) => (
    <Link to={destination?.(row) ?? {}} tabIndex={-1}>
      {row[columns[0]]}
    </Link>
  );
  const share = `${formatCount(rows.length)} of ${formatCount(total)}`;
  const tools =
    total > rows.length &&
    (rest ? <Link to={rest}>{share}</Link> : <span class="muted">{share}</span>);
  return (
    <Card title={title} class={wide ? 'listing wide' : 'listing'} tools={tools}>
      <Loaded from={listing}>
        {(data) => (
          <Table
            name={title}
            source={data}
            columns={columns}
            onActivate={(row) => update(destination?.(row) ?? {})}
            cells={{ ...SOURCE_CELL, ...(destination && { [columns[0]]: asLink }), ...cells }}
            cursorAt={endsInPoint ? data.rows.length - 1 : undefined}
            compact
          />
        )}
      </Loaded>
    </Card>
  );
}

function Exclusion({ name }: { name: string }) {
  useObservable(listsOf(useCapture().executable ?? ''));
  const { listed, toggle } = membership('excluded', name);
  return (
    <label class="check-cell" title="Exclude it from later captures with --saved-lists">
      <input type="checkbox" tabIndex={-1} checked={listed} onChange={toggle} />
      {name}
    </label>
  );
}

export function CallsSummary() {
  return (
    <div class="scroll page">
      <div class="summary">
        <Crash />
        <div class="wide findings calls-warnings">
          <Warnings />
        </div>
        <div class="wide summary-top">
          <Listing
            title="Hot path"
            view="hot-path"
            endsInPoint
            columns={['function', 'calls', 'inclusive', 'inclusive_percent', 'exclusive', 'file']}
            destination={toCallgraph}
          />
          <Facts />
        </div>
        <Listing
          title="Most expensive functions"
          view="function-stats"
          options={{ limit: 10 }}
          columns={[
            'function',
            'calls',
            'exclusive',
            'exclusive_percent',
            'inclusive',
            'inclusive_percent',
            'mean',
            'module',
            'file',
          ]}
          destination={toCallgraph}
          rest={{ tab: 'callgraph', settings: { 'calls.form': 'flat' } }}
          wide
        />
        <Listing
          title="Top inlined functions"
          view="inlined-functions"
          options={{ flat: true, limit: 8 }}
          columns={['function', 'weight', 'copies', 'size', 'file']}
          destination={(row) => ({ ...toCallgraph(row), tab: 'inlined' })}
          rest={{ tab: 'inlined' }}
        />
        <Listing
          title="Thread affinities"
          view="affinities"
          options={{ limit: 200 }}
          columns={['thread', 'calls', 'time', 'affinity', 'cores']}
          destination={() => ({ tab: 'callgraph', settings: { 'calls.by': 'thread' } })}
        />
        <Listing
          title="Better excluded"
          view="exclusions"
          columns={['function', 'calls', 'mean', 'hook_cost']}
          cells={{ function: (row) => <Exclusion name={String(row.function)} /> }}
        />
        <Listing
          title="Not hooked"
          view="skipped-functions"
          options={{ limit: 1000 }}
          columns={['function', 'reason']}
        />
      </div>
    </div>
  );
}
