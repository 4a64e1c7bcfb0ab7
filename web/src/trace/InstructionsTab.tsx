// Every instruction of a trace, in the order in which they ran.
import { update, useSetting } from '../state/store';
import { Table } from '../table/Table';
import { CODE_CELLS } from './parts';
import { inCode } from './state';

const SOURCE = { view: 'instructions' };

export function InstructionsTab() {
  const [seq, setSeq] = useSetting('trace.seq', '');
  return (
    <div class="panel instruction-list">
      <div class="toolbar">
        <label>
          Go to instruction{' '}
          <input
            type="text"
            inputMode="numeric"
            value={seq}
            onChange={(event) => setSeq(event.currentTarget.value.replace(/\D/g, ''), 'push')}
          />
        </label>
        <span class="muted">Enter or a double click opens an instruction’s code.</span>
      </div>
      <Table
        name="Instructions"
        source={SOURCE}
        cells={CODE_CELLS}
        cursorAt={/^\d+$/.test(seq) ? Number(seq) : undefined}
        onActivate={(row) => update(inCode(row))}
        compact
      />
    </div>
  );
}
