// Where blocks lie: stretches of the address space as rows of cells, darker where they are fuller.
import type { Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, ViewRow } from '../api/types';
import { formatBytes, formatCounted } from '../ui/format';
import { Empty } from '../ui/Notice';

/** A row of the view "allocation-map". */
type MapCell = ViewRow<
  'allocation-map',
  'address' | 'size' | 'bytes' | 'percent' | 'blocks' | 'site'
>;

interface Props {
  options: Options;
  chosen: Row | undefined;
  onChoose: (cell: Row) => void;
}

const CELL_COUNT = 1500;
/** A longer gap starts a new stretch. */
const DRAWN_GAP_CELLS = 64;

const gapCells = ({ gap, size }: MapCell) => (gap ?? 0) / size;

function stretchesOf(cells: readonly MapCell[]): MapCell[][] {
  const stretches: MapCell[][] = [];
  for (const cell of cells) {
    if (stretches.length === 0 || gapCells(cell) > DRAWN_GAP_CELLS) stretches.push([]);
    stretches.at(-1)?.push(cell);
  }
  return stretches;
}

function Stretch({ cells, chosen, onChoose }: { cells: MapCell[] } & Omit<Props, 'options'>) {
  return (
    <section>
      <h4>
        <code>{cells[0]?.address}</code>
      </h4>
      <div class="address-cells">
        {cells.map((cell, place) => [
          Array.from({ length: place ? gapCells(cell) : 0 }, (_, key) => <span key={key} />),
          <button
            key={cell.address}
            tabIndex={place ? -1 : 0}
            aria-pressed={cell === chosen}
            title={`${cell.address}: ${formatBytes(cell.bytes)} in use, ${formatCounted(cell.blocks, 'block')} from here\n${cell.site}`}
            style={{ '--filled': `${25 + 0.75 * Math.min(cell.percent, 100)}%` }}
            onClick={() => onChoose(cell)}
          />,
        ])}
      </div>
    </section>
  );
}

export function AddressMap({ options, ...choice }: Props) {
  return (
    <Loaded from={useView<MapCell>('allocation-map', { ...options, cells: CELL_COUNT })}>
      {({ rows, notes }) =>
        rows[0] ? (
          <div class="scroll allocation-map" aria-label="Address map">
            <p class="muted">
              Each cell is {formatBytes(rows[0].size)}; the stronger its colour, the fuller it is.
              {options.which === 'live' && ' These blocks were in use at the end of the range.'}
            </p>
            {stretchesOf(rows).map((cells) => (
              <Stretch key={cells[0]?.address} cells={cells} {...choice} />
            ))}
          </div>
        ) : (
          <Empty title="No blocks">{notes.join(' ')}</Empty>
        )
      }
    </Loaded>
  );
}
