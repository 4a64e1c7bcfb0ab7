// Every instruction of a trace, in the order in which they ran.
import { update, useSetting } from '../state/store';
import { Table } from '../table/Table';
import { parseCount } from '../ui/format';
import { CODE_CELLS } from './parts';
import { inCode } from './state';

const SOURCE = { view: 'instructions' };

export function InstructionsTab() {
  const [seq, setSeq] = useSetting('trace.seq', '');
  const place = parseCount(seq);
  return (
    <div class="panel instruction-list">
      <div class="toolbar">
        <label>
          Go to instruction{' '}
          <input
            type="text"
            title="A number, such as 1,500,000 or 1.5M"
            aria-invalid={seq !== '' && place === null}
            value={seq}
            onChange={(event) => setSeq(event.currentTarget.value.trim(), 'push')}
          />
        </label>
        <span class="muted">Enter or a double click opens an instruction’s code.</span>
      </div>
      <Table
        name="Instructions"
        source={SOURCE}
        cells={CODE_CELLS}
        cursorAt={place ?? undefined}
        onActivate={(row) => update(inCode(row))}
        compact
      />
    </div>
  );
}
