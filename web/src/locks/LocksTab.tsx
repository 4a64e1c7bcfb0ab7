// The locks of a range; for the chosen one, its waiters and holders; and the stack of one of those.
import './locks.css';
import { useState } from 'preact/hooks';
import { during, type Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { CallStack } from '../details/CallStack';
import { revealing, update, useSetting, useStore } from '../state/store';
import { Table } from '../table/Table';
import { formatTime } from '../ui/format';
import { Empty } from '../ui/Notice';
import { Split } from '../ui/Split';

const LOCK_LIMIT = 1000;

/** Shows the row's longest wait or hold on the timeline. */
function showLongest({ start, duration }: Row): void {
  const from = Number(start);
  update(revealing({ from, to: from + Number(duration) }));
}

function Uses({ options, name }: { options: Options; name: string }) {
  const uses = useView<Row>('locks', options);
  const [chosen, setChosen] = useState<Row>();
  const row = chosen ?? uses.data?.rows[0];
  const stackId = typeof row?.stack_id === 'number' ? row.stack_id : null;
  return (
    <Split
      name="Stack at the lock"
      side="right"
      initialSize="30%"
      aside={
        <section class="locks-stack" aria-label="Call stack at the lock">
          {row && <CallStack key={stackId} id={stackId} />}
        </section>
      }
    >
      <Loaded from={uses}>
        {(data) => (
          <Table
            name="Waiters and holders"
            source={data}
            tools={<strong>{name}</strong>}
            onCursor={setChosen}
            onActivate={showLongest}
          />
        )}
      </Loaded>
    </Split>
  );
}

export function LocksTab() {
  const range = useStore((state) => state.range);
  const within = during(range);
  const locks = useView<Row>('locks', { ...within, limit: LOCK_LIMIT });
  const [id, setId] = useSetting('locks.lock', '');
  return (
    <div class="panel">
      {range && (
        <div class="toolbar">
          <span>
            {formatTime(range.from, 1e6)} to {formatTime(range.to, 1e6)}
          </span>
          <button onClick={() => update({ range: null })}>Whole capture</button>
        </div>
      )}
      <Loaded from={locks}>
        {(data) => {
          const lock = data.rows.find(({ lock_id }) => String(lock_id) === id) ?? data.rows[0];
          if (!lock) return <Empty title="No waits for locks">{data.notes.join(' ')}</Empty>;
          const options = { ...within, 'lock-id': Number(lock.lock_id) };
          return (
            <Split
              name="Waiters and holders of the lock"
              side="bottom"
              initialSize="55%"
              aside={
                <Uses key={JSON.stringify(options)} options={options} name={String(lock.name)} />
              }
            >
              <Table
                name="Locks"
                source={data}
                onCursor={({ lock_id }) => setId(String(lock_id))}
                onActivate={showLongest}
              />
            </Split>
          );
        }}
      </Loaded>
    </div>
  );
}
