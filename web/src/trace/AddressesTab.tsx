// A trace's addresses against time. A stride is a straight line, and scattered access is a cloud.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ViewRow } from '../api/types';
import { update, useSetting } from '../state/store';
import { Painter } from '../timeline/paint';
import { formatCount } from '../ui/format';
import { Empty } from '../ui/Notice';
import { useSize } from '../ui/size';
import { dataColor, token, useTheme } from '../ui/theme';
import { Tip, type ClientPoint } from '../ui/Tip';
import { inList, useGeometry } from './state';

type MapRow = ViewRow<
  'address-map',
  'address' | 'end_address' | 'data' | 'picture' | 'from_seq' | 'to_seq'
>;

interface Spot {
  x: number;
  y: number;
}

const CELL_PX = 2;
const NAMES_PX = 170;
const RULER_PX = 22;
const LABEL_PX = 14;
const TICK_SPACING_PX = 130;
const LEAST_DRAG_PX = 6;
/** The view's marks: three strengths of reads, then of writes. */
const MARKS = '.:#oO@';
const STRENGTHS = [0.55, 0.78, 1];

function drawNames(painter: Painter, rows: readonly MapRow[], rowPx: number): void {
  let freeFromPx = 0;
  rows.forEach(({ data }, index) => {
    const top = RULER_PX + index * rowPx;
    if (data === rows[index - 1]?.data) return;
    const end = rows.findIndex((other, n) => n > index && other.data !== data);
    const y = Math.min(top, painter.height - LABEL_PX);
    if (y < freeFromPx || (end >= 0 && (end - index) * rowPx < LABEL_PX)) return;
    painter.fill(token('--text')).text(data, 8, y + LABEL_PX / 2 + 1, NAMES_PX - 12);
    painter.fill(token('--border')).rect(NAMES_PX, top, painter.width, 1);
    freeFromPx = y + LABEL_PX;
  });
}

function drawRuler(painter: Painter, { from_seq: from, to_seq: to }: MapRow): void {
  const plotPx = painter.width - NAMES_PX;
  const least = Math.max(1, ((to - from) * TICK_SPACING_PX) / plotPx);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((times) => times * power >= least) ?? 10) * power;
  painter.fill(token('--text-muted')).text('Instructions', 8, RULER_PX / 2);
  for (let seq = Math.ceil(from / step) * step; seq < to; seq += step) {
    const x = NAMES_PX + ((seq - from) / (to - from)) * plotPx;
    painter.fill(token('--grid')).rect(x, 0, 1, painter.height);
    painter.fill(token('--text-muted')).text(formatCount(seq), x + 4, RULER_PX / 2);
  }
  painter.fill(token('--border')).rect(0, RULER_PX - 1, painter.width, 1);
}

function draw(painter: Painter, rows: readonly MapRow[], first: MapRow): void {
  const rowPx = (painter.height - RULER_PX) / rows.length;
  const columnPx = (painter.width - NAMES_PX) / first.picture.length;
  drawRuler(painter, first);
  drawNames(painter, rows, rowPx);
  rows.forEach(({ picture }, row) => {
    for (const { 0: run, index } of picture.matchAll(/(\S)\1*/g)) {
      const mark = MARKS.indexOf(run.charAt(0));
      painter.fill(dataColor(mark < STRENGTHS.length ? 0 : 5), STRENGTHS[mark % STRENGTHS.length]);
      painter.rect(
        NAMES_PX + index * columnPx,
        RULER_PX + row * rowPx,
        run.length * columnPx,
        rowPx,
      );
    }
  });
}

interface PlotProps {
  rows: readonly MapRow[];
  first: MapRow;
  width: number;
  height: number;
  onZoom: (frame: string) => void;
}

function Plot({ rows, first, width, height, onZoom }: PlotProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [hover, setHover] = useState<ClientPoint & Spot>();
  const [press, setPress] = useState<Spot>();
  const theme = useTheme();
  useLayoutEffect(() => {
    if (canvas.current) draw(new Painter(canvas.current, width, height), rows, first);
  }, [rows, first, width, height, theme]);

  const share = (offset: number, start: number, end: number) =>
    Math.max(0, Math.min(1, (offset - start) / (end - start)));
  const seqAt = (x: number) =>
    first.from_seq + Math.floor(share(x, NAMES_PX, width) * (first.to_seq - first.from_seq));
  const rowAt = (y: number) =>
    rows[Math.min(rows.length - 1, Math.floor(share(y, RULER_PX, height) * rows.length))] ?? first;
  const box = press &&
    hover && {
      left: Math.min(press.x, hover.x),
      top: Math.min(press.y, hover.y),
      width: Math.abs(press.x - hover.x),
      height: Math.abs(press.y - hover.y),
    };
  const release = () => {
    setPress(undefined);
    if (!box || box.width < LEAST_DRAG_PX) return;
    const addresses =
      box.height < LEAST_DRAG_PX
        ? [first.address, rows.at(-1)?.end_address]
        : [rowAt(box.top).address, rowAt(box.top + box.height).end_address];
    onZoom([seqAt(box.left), seqAt(box.left + box.width) + 1, ...addresses].join('_'));
  };
  return (
    <>
      <canvas
        ref={canvas}
        role="img"
        aria-label="Addresses against time"
        onPointerDown={({ currentTarget, pointerId, offsetX: x, offsetY: y, button }) => {
          currentTarget.setPointerCapture(pointerId);
          if (button === 0) setPress({ x, y });
        }}
        onPointerMove={({ clientX, clientY, offsetX: x, offsetY: y }) =>
          setHover({ clientX, clientY, x, y })
        }
        onPointerUp={release}
        onPointerLeave={() => setHover(undefined)}
        onDblClick={({ offsetX }) => update(inList(Math.min(seqAt(offsetX), first.to_seq - 1)))}
      />
      {box && <div class="address-box" style={box} />}
      {hover && !press && (
        <Tip
          at={hover}
          title={rowAt(hover.y).data}
          detail={`from ${rowAt(hover.y).address}, at instruction ${formatCount(seqAt(hover.x))}`}
        />
      )}
    </>
  );
}

export function AddressesTab() {
  const area = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(area);
  const [frame, setFrame] = useSetting('trace.frame', '');
  const [fromSeq, toSeq, fromAddress, toAddress] = frame.split('_');
  const cells = (px: number) => Math.max(1, Math.min(2000, Math.floor(px / CELL_PX)));
  const map = useView<MapRow>(width > 0 ? 'address-map' : null, {
    ...useGeometry(),
    width: cells(width - NAMES_PX),
    height: cells(height - RULER_PX),
    'from-seq': fromSeq,
    'to-seq': toSeq,
    'from-address': fromAddress,
    'to-address': toAddress,
  });
  const zoom = (to: string) => setFrame(to, 'push');
  return (
    <div class="panel">
      <div class="toolbar">
        <button disabled={frame === ''} onClick={() => zoom('')}>
          Show all
        </button>
        <span class="address-key" style={{ '--color': 'var(--data-0)' }}>
          Only reads
        </span>
        <span class="address-key" style={{ '--color': 'var(--data-5)' }}>
          Writes
        </span>
        <span class="muted clip">
          Drag to zoom; double-click for the instructions. Untouched pages are left out.{' '}
          {map.data?.notes[1]}
        </span>
      </div>
      <div ref={area} class="panel address-map">
        <Loaded from={map}>
          {({ rows, notes }) =>
            rows[0] ? (
              <Plot rows={rows} first={rows[0]} width={width} height={height} onZoom={zoom} />
            ) : (
              <Empty title="Nothing to show">{notes.join(' ')}</Empty>
            )
          }
        </Loaded>
      </div>
    </div>
  );
}
