// The Inlined Functions tab: each inlined function, over the functions that contain it.
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { functionLink } from '../table/links';
import { Table } from '../table/Table';
import { SOURCE_CELL } from './CallsSummary';

export function InlinedTab() {
  const hint = <span class="muted">Weight is the times inlined × the calls of all containers</span>;
  return (
    <Loaded from={useView('inlined-functions')}>
      {(data) => (
        <Table
          name="Inlined functions"
          source={data}
          columns={['function', 'weight', 'copies', 'container_calls', 'size', 'file']}
          cells={SOURCE_CELL}
          link={functionLink}
          openDepth={0}
          tools={hint}
        />
      )}
    </Loaded>
  );
}
