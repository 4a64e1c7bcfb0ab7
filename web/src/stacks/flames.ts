// Lays a tree's rows out as a flame graph: each is as wide as its weight, under its parent.
import type { Row, TableData } from '../api/types';

export interface Flame {
  row: Row;
  name: string;
  depth: number;
  /** In the weight's unit, from the left edge of the whole graph. */
  left: number;
  weight: number;
  parent: Flame | undefined;
  firstChild?: Flame;
}

export interface Flames {
  /** Each from left to right. The first holds one flame, which stands for all. */
  levels: readonly (readonly Flame[])[];
  whole: Flame;
}

export function layOutFlames({ rows, columns, tree }: TableData, weightKey: string): Flames {
  const whole: Flame = { row: {}, name: 'All', depth: 0, left: 0, weight: 0, parent: undefined };
  const levels = [[whole]];
  const path = [{ flame: whole, used: 0 }];
  for (const row of rows) {
    path.length = Math.min(path.length, (tree ? Number(row.depth) : 0) + 1);
    const above = path.at(-1);
    if (!above) continue;
    const flame: Flame = {
      row,
      name: String(row[columns[0]?.key ?? ''] ?? ''),
      depth: path.length,
      left: above.flame.left + above.used,
      weight: Math.max(0, Number(row[weightKey] ?? 0)),
      parent: above.flame,
    };
    above.flame.firstChild ??= flame;
    above.used += flame.weight;
    (levels[flame.depth] ??= []).push(flame);
    path.push({ flame, used: 0 });
  }
  whole.weight = path[0]?.used ?? 0;
  return { levels, whole };
}

export function flameAt({ levels }: Flames, depth: number, at: number): Flame | undefined {
  return levels[depth]?.find(({ left, weight }) => left <= at && at < left + weight);
}

/** Where an arrow key leads. */
export function flameBeside({ levels }: Flames, from: Flame, key: string): Flame | undefined {
  if (key === 'ArrowUp') return from.parent;
  if (key === 'ArrowDown') return from.firstChild;
  const level = levels[from.depth] ?? [];
  return level[level.indexOf(from) + (key === 'ArrowLeft' ? -1 : 1)];
}
