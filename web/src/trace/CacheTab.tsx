// How well a trace used the cache lines that it fetched: by data, over the same by instruction.
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { update } from '../state/store';
import { Table } from '../table/Table';
import { Link } from '../ui/Link';
import { Split } from '../ui/Split';
import { CachesButton } from './CachesButton';
import { CODE_CELLS, Pane } from './parts';
import { inCode, useGeometry } from './state';

const BY_INSTRUCTION = {
  columns: [
    'function',
    'source',
    'text',
    'data',
    'l1d_misses',
    'used_percent',
    'wasted_bytes',
    'splits',
  ],
  cells: {
    ...CODE_CELLS,
    function: (row: Row) => (
      <Link to={inCode(row)} tabIndex={-1}>
        {row.function}
      </Link>
    ),
  },
  onActivate: (row: Row) => update(inCode(row)),
};

function CacheUse({ by }: { by: 'data' | 'instruction' }) {
  const name = `Cache lines by ${by}`;
  return (
    <Pane title={name}>
      <Loaded from={useView('cache-use', { ...useGeometry(), by })}>
        {(data) => <Table name={name} source={data} {...(by === 'data' ? {} : BY_INSTRUCTION)} />}
      </Loaded>
    </Pane>
  );
}

export function CacheTab() {
  return (
    <>
      <CachesButton />
      <Split name="cache use" side="bottom" initialSize="58%" aside={<CacheUse by="instruction" />}>
        <CacheUse by="data" />
      </Split>
    </>
  );
}
