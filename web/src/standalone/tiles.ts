// Answers the view "timeline" from the tree of tiles that src/convert/html/tiles.h describes.
import type { TimeRange } from '../state/selection';
import { isFlames } from '../timeline/layout';
import type { TrackId } from '../timeline/loader';
import { unpack, type Box, type PackedStrip, type Strip } from '../timeline/strip';
import { readTable } from './tables';

interface TileRow {
  tile: number;
  parent: number | null;
  start: number;
  duration: number;
  resolution: number;
  crowded: string;
}

interface Tile extends TimeRange {
  table: string;
  resolution: number;
  /** The tracks that its children have. */
  crowded: ReadonlySet<string>;
  children: Tile[];
}

/** A stretch of time, and the tile that draws it. */
interface Piece extends TimeRange {
  tile: Tile;
}

type Strips = ReadonlyMap<string, readonly PackedStrip[]>;

/** A tile is fine enough until its pixels are this many of the screen's. */
const COARSEST_PIXELS = 2;
const CACHED_TABLE_COUNT = 64;

const keyOf = ({ track, lane }: TrackId) => `${track} ${lane}`;
const cache = new Map<string, Promise<Strips>>();
let root: Promise<Tile | undefined> | undefined;

async function readTree(): Promise<Tile | undefined> {
  const tiles: Tile[] = [];
  for (const row of (await readTable<TileRow>('tiles')).rows) {
    const { tile, start: from, duration, resolution } = row;
    const crowded = new Set(row.crowded.split(','));
    const table = `tile ${tile}`;
    tiles[tile] = { table, from, to: from + duration, resolution, crowded, children: [] };
    if (row.parent !== null) tiles[row.parent]?.children.push(tiles[tile]);
  }
  for (const { children } of tiles) children.sort((a, b) => a.from - b.from);
  return tiles[0];
}

async function readStrips(table: string): Promise<Strips> {
  const strips = new Map<string, PackedStrip[]>();
  for (const row of (await readTable<PackedStrip>(table)).rows) {
    strips.set(keyOf(row), [...(strips.get(keyOf(row)) ?? []), row]);
  }
  return strips;
}

function stripsOf(table: string): Promise<Strips> {
  const strips = cache.get(table) ?? readStrips(table);
  cache.delete(table);
  cache.set(table, strips);
  for (const oldest of cache.keys()) if (cache.size > CACHED_TABLE_COUNT) cache.delete(oldest);
  return strips;
}

function cover(tile: Tile, key: string, range: TimeRange, resolution: number): Piece[] {
  const isFine = tile.resolution <= resolution * COARSEST_PIXELS || !tile.crowded.has(key);
  const pieces: Piece[] = [];
  let from = tile.from;
  for (const child of isFine ? [] : tile.children) {
    if (child.to < range.from || child.from > range.to) continue;
    pieces.push({ tile, from, to: child.from }, ...cover(child, key, range, resolution));
    from = child.to;
  }
  pieces.push({ tile, from, to: tile.to });
  return pieces.filter(({ from, to }) => from < to && from <= range.to && to >= range.from);
}

interface Joined {
  boxes: Box[];
  values: number[];
}

/** A box that crosses the edge between two pieces is in both. A single row is taken once. Merged
 * rows are cut at the edge, so that they hide nothing of a finer neighbour. */
function join(joined: Joined, strip: Strip, piece: Piece, range: TimeRange, id: TrackId): void {
  const lastStart = joined.boxes.at(-1)?.start ?? -Infinity;
  const isMerged = piece.tile.crowded.has(keyOf(id));
  strip.boxes.forEach((box, place) => {
    // A counter holds its value up to the next.
    const end = id.track === 'counters' ? (strip.boxes[place + 1]?.start ?? Infinity) : box.end;
    if (end < Math.max(piece.from, range.from) || box.start > Math.min(piece.to, range.to)) return;
    const isCut = isMerged && (box.count > 1 || isFlames(id.track));
    const start = isCut ? Math.max(box.start, piece.from) : box.start;
    if (start <= lastStart) return;
    joined.boxes.push(
      isCut ? { ...box, start, end: Math.max(start, Math.min(box.end, piece.to)) } : box,
    );
    joined.values.push(...strip.values.slice(3 * place, 3 * place + 3));
  });
}

/** The inverse of unpack. */
function pack(id: TrackId, row: number, { boxes, values }: Joined): PackedStrip {
  const styles = new Map<string, number>();
  let lastStart = 0;
  const texts = boxes.map((box) => {
    const { start, end, style } = box;
    const line = `${style.color},${style.name}`;
    if (!styles.has(line)) styles.set(line, styles.size);
    const place = [start - lastStart, end - start];
    const look = [
      box.count - 1,
      Math.round(100 - 100 * box.fill),
      Number(box.rare),
      styles.get(line),
    ];
    const subject = [
      box.id,
      box.thread,
      box.subjectStart - start,
      end - start - box.subjectDuration,
    ];
    lastStart = start;
    return `${[...place, ...look, ...subject].join()},`;
  });
  return {
    ...id,
    row,
    count: boxes.length,
    boxes: texts.join(''),
    styles: [...styles.keys()].join('\n'),
    values: values.length > 0 ? values.join() : null,
  };
}

/** The timeline draws as lost what lies outside the page's range. */
function markOutside(rows: Map<number, Joined>, { from, to }: TimeRange, range: TimeRange): void {
  const style = { color: 0, name: 'Not in this page' };
  const mark = (start: number, end: number): Box[] => {
    const subject = { id: 0, thread: 0, subjectStart: start, subjectDuration: end - start };
    return end > start ? [{ start, end, count: 1, fill: 1, rare: false, style, ...subject }] : [];
  };
  const boxes = [...mark(0, from), ...(rows.get(0)?.boxes ?? []), ...mark(to, range.to)];
  rows.set(0, { boxes, values: [] });
}

export async function drawTrack(
  id: TrackId,
  range: TimeRange,
  resolution: number,
): Promise<readonly PackedStrip[]> {
  if (id.track === 'path') return (await readTable<PackedStrip>(`path ${id.lane}`)).rows;
  const whole = await (root ??= readTree());
  if (!whole) return [];
  const rows = new Map<number, Joined>();
  for (const piece of cover(whole, keyOf(id), range, resolution)) {
    for (const strip of (await stripsOf(piece.tile.table)).get(keyOf(id)) ?? []) {
      const joined = rows.get(strip.row) ?? { boxes: [], values: [] };
      rows.set(strip.row, joined);
      join(joined, unpack(strip), piece, range, id);
    }
  }
  if (keyOf(id) === 'losses 0') markOutside(rows, whole, range);
  return [...rows].map(([row, joined]) => pack(id, row, joined));
}
