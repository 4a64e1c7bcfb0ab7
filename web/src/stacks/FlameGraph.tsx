// Any tree with a weight, as a flame graph. Roots are at the top.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Row, TableData } from '../api/types';
import { select, useStore } from '../state/store';
import { formatCell } from '../table/cells';
import { functionLink } from '../table/links';
import { Painter } from '../timeline/paint';
import { FilterBox } from '../ui/FilterBox';
import { formatPercent } from '../ui/format';
import { keyName, useKeys } from '../ui/keys';
import { showMenu, type MenuItem } from '../ui/Menu';
import { Empty } from '../ui/Notice';
import { useSize } from '../ui/size';
import { dataColor, token, useTheme } from '../ui/theme';
import { Toolbar } from '../ui/Toolbar';
import { Tip, type ClientPoint } from '../ui/Tip';
import { flameAt, flameBeside, layOutFlames, type Flame, type Flames } from './flames';
import { functionMenu } from './function-menu';

interface FlameGraphProps {
  name: string;
  /** A tree whose first column has the names. */
  data: TableData;
  /** The key of the column that gives the widths. */
  weight: string;
  /** Goes at the top of a flame's context menu. */
  menu?: (row: Row) => readonly MenuItem[];
  /** Replace a flame's colour, and the words beside its name. */
  tint?: (row: Row) => readonly [color: string, alpha: number];
  describe?: (row: Row) => string;
}

interface Look {
  zoomed: Flame;
  scroll: number;
  /** In lower case. */
  match: string;
  selectedId: number | undefined;
  outlined: readonly (Flame | undefined)[];
  describe: (flame: Flame) => string;
  tint: FlameGraphProps['tint'];
}

const ROW_PX = 18;
const NAMED_PX = 24;
const KEYS = [
  { keys: ['Arrows'], description: 'Move between functions' },
  { keys: ['Enter'], description: 'Zoom to a function; so does a double click' },
  { keys: ['Backspace'], description: 'Zoom all the way out' },
];

/** By name, so that a function keeps its colour from one graph to the next. */
function colorOf({ row, name }: Flame): string {
  if (row.function_id == null) return token('--border-strong');
  let hash = 5381;
  for (let at = 0; at < name.length; at++) hash = (Math.imul(hash, 33) + name.charCodeAt(at)) >>> 0;
  return dataColor(hash);
}

function draw(painter: Painter, { levels }: Flames, look: Look): void {
  const { zoomed, scroll, match } = look;
  const x = (at: number) => ((at - zoomed.left) / (zoomed.weight || 1)) * painter.width;
  const first = Math.floor(scroll / ROW_PX);
  for (const flame of levels.slice(first, first + painter.height / ROW_PX + 2).flat()) {
    const [left, right] = [Math.max(x(flame.left), 0), x(flame.left + flame.weight)];
    const width = Math.min(right, painter.width) - left;
    if (width < 0.5) continue;
    const y = flame.depth * ROW_PX - scroll;
    const dimmed = match ? !flame.name.toLowerCase().includes(match) : flame.depth < zoomed.depth;
    const lit = match !== '' || flame.row.function_id === look.selectedId;
    const [color, alpha] = look.tint?.(flame.row) ?? [
      colorOf(flame),
      lit && flame.parent ? 0.75 : 0.5,
    ];
    painter.fill(color, dimmed ? 0.16 : alpha);
    painter.rect(left, y, width > 3 ? width - 1 : width, ROW_PX - 1);
    if (width >= NAMED_PX) {
      painter.fill(token(dimmed ? '--text-muted' : '--text'));
      const taken = painter.text(flame.name, left + 4, y + ROW_PX / 2, width - 8) + 12;
      const aside = look.describe(flame);
      if (taken + painter.measure(aside) + 4 < width) {
        painter.fill(token('--text'), 0.65).text(aside, left + taken, y + ROW_PX / 2);
      }
    }
    if (look.outlined.includes(flame)) {
      painter.fill(token('--text')).outline(left, left + width, y, ROW_PX - 1, 1);
    }
  }
}

function Canvas(props: FlameGraphProps & { match: string }) {
  const { name, data, weight, menu, match, tint } = props;
  const flames = useMemo(() => layOutFlames(data, weight), [data, weight]);
  const [place, setPlace] = useState<{ of: Flames; zoomed: Flame; cursor?: Flame }>();
  const { zoomed, cursor } =
    place?.of === flames ? place : { zoomed: flames.whole, cursor: undefined };
  const [hover, setHover] = useState<ClientPoint & { flame: Flame }>();
  const [scroll, setScroll] = useState(0);
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = useSize(scroller);
  const selectedId = useStore(({ selection }) =>
    selection?.kind === 'function' ? selection.id : undefined,
  );
  const kind = data.columns.find(({ key }) => key === weight)?.kind ?? 'count';
  const describe = (flame: Flame) =>
    props.describe?.(flame.row) ??
    `${formatCell(flame.weight, kind)} (${formatPercent((100 * flame.weight) / (flames.whole.weight || 1))})`;
  useTheme();
  useKeys('Flame graphs', KEYS);
  useLayoutEffect(() => {
    if (!canvas.current || width === 0) return;
    const look = {
      zoomed,
      scroll,
      match,
      selectedId,
      describe,
      tint,
      outlined: [cursor, hover?.flame],
    };
    draw(new Painter(canvas.current, width, height), flames, look);
  });

  const under = ({ offsetX, offsetY }: MouseEvent) =>
    flameAt(
      flames,
      Math.floor((offsetY + scroll) / ROW_PX),
      zoomed.left + (offsetX / width) * zoomed.weight,
    );
  const zoomTo = (flame = flames.whole) => setPlace({ of: flames, zoomed: flame, cursor: flame });
  const moveTo = (flame: Flame | undefined, mode?: 'replace') => {
    if (!flame) return;
    const inView =
      flame.left < zoomed.left + zoomed.weight && flame.left + flame.weight > zoomed.left;
    setPlace({ of: flames, zoomed: inView ? zoomed : flame, cursor: flame });
    const top = flame.depth * ROW_PX;
    scroller.current?.scrollTo(0, Math.min(top, Math.max(scroll, top + ROW_PX - height)));
    const target = functionLink(flame.row);
    if (target) select(target, mode);
  };
  const openMenu = (at: MouseEvent | Element, flame = flames.whole) =>
    showMenu(at, [
      { label: 'Zoom to this', hint: 'Enter', run: () => zoomTo(flame) },
      { label: 'Zoom out', hint: 'Backspace', run: () => zoomTo() },
      ...(menu?.(flame.row) ?? []),
      ...functionMenu(flame.row),
    ]);
  const onKeyDown = (event: KeyboardEvent & { currentTarget: Element }) => {
    const key = keyName(event);
    if (key.startsWith('Arrow')) {
      moveTo(cursor ? flameBeside(flames, cursor, key) : flames.whole, 'replace');
    } else if (key === 'Enter' || key === 'Backspace') zoomTo(key === 'Enter' ? cursor : undefined);
    else if (key === 'Shift+F10' || key === 'ContextMenu') openMenu(event.currentTarget, cursor);
    else return;
    event.preventDefault();
  };
  const onPointerMove = (event: PointerEvent) => {
    const flame = under(event);
    setHover(flame && { flame, clientX: event.clientX, clientY: event.clientY });
  };

  return (
    <div
      ref={scroller}
      class="scroll flame-graph"
      role="application"
      aria-label={`Flame graph of ${name}`}
      tabIndex={0}
      onScroll={(event) => setScroll(Math.round(event.currentTarget.scrollTop))}
      onKeyDown={onKeyDown}
    >
      <div style={{ height: flames.levels.length * ROW_PX }}>
        <canvas
          ref={canvas}
          onPointerMove={onPointerMove}
          onPointerLeave={() => setHover(undefined)}
          onClick={(event) => moveTo(under(event))}
          onDblClick={(event) => zoomTo(under(event))}
          onContextMenu={(event) => openMenu(event, under(event))}
        />
      </div>
      <span class="spoken" role="status">
        {cursor && `${cursor.name} ${describe(cursor)}`}
      </span>
      {hover && (
        <Tip
          at={hover}
          title={hover.flame.name}
          detail={[describe(hover.flame), hover.flame.row.module].filter(Boolean).join(' in ')}
        />
      )}
    </div>
  );
}

export function FlameGraph(props: FlameGraphProps) {
  const [match, setMatch] = useState('');
  const { rows, notes } = props.data;
  return (
    <div class="panel">
      <Toolbar last>
        <FilterBox label="Highlight" value={match} onChange={setMatch} />
      </Toolbar>
      {rows.length === 0 ? (
        <Empty title="Nothing to show">{notes.join(' ')}</Empty>
      ) : (
        <Canvas {...props} match={match.toLowerCase()} />
      )}
    </div>
  );
}
