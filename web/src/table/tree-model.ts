// Rows that are all in the page, as a list or a tree.
import { hasServer, wholeCsvUrl } from '../api/client';
import type { Row, TableData } from '../api/types';
import { compareCells, delimited } from './cells';
import type { Line, Model, Order } from './model';

/** For a tree whose deeper rows are fetched when their parent is first opened. */
export interface LazyChildren {
  has: (row: Row) => boolean;
  load: (row: Row) => Promise<readonly Row[]>;
}

export interface TreeOptions {
  openDepth?: number;
  lazy?: LazyChildren;
  changed: () => void;
}

interface Node extends Line {
  parent: Node | undefined;
  children: Node[];
  unloaded: boolean;
  /** It, an ancestor or a descendant passes the filter. */
  kept: boolean;
}

const FIRST_PATH_DEPTH = 16;

export class TreeModel implements Model {
  error: string | undefined;
  private readonly nodes: Node[] = []; // parents before their children
  private readonly roots: Node[] = [];
  private lines: Node[] = [];
  private order: Order = { sort: '', match: '' };

  constructor(
    readonly head: TableData,
    private readonly options: TreeOptions,
  ) {
    const path: Node[] = [];
    for (const row of head.rows) {
      path.length = head.tree ? Math.min(path.length, Number(row.depth)) : 0;
      path.push(this.add(row, path.at(-1)));
    }
    const { openDepth } = options;
    for (const node of this.nodes) {
      if (node.children.length) node.open = node.depth < (openDepth ?? 0);
    }
    if (openDepth === undefined) this.openFirstPath();
    this.lines = this.flatten((node) => node.open);
  }

  get count(): number {
    return this.lines.length;
  }

  line(index: number): Line | undefined {
    return this.lines[index];
  }

  arrange(order: Order): void {
    const old = this.order;
    if (order.sort === old.sort && order.match === old.match) return;
    this.order = order;
    if (order.match !== old.match) this.filter(order.match.toLowerCase());
    this.lines = this.flatten((node) => node.open);
  }

  toggle(index: number, open: boolean, deep: boolean): void {
    const target = this.lines[index];
    if (target?.open === undefined) return;
    for (const node of deep ? this.flatten(() => true, [target]) : []) {
      if (node.children.length) node.open = open;
    }
    target.open = open;
    if (open && target.unloaded) void this.loadChildren(target);
    this.refresh();
  }

  find(test: (row: Row) => boolean): number {
    const shown = this.lines.findIndex((node) => test(node.row));
    const hidden = shown < 0 && this.nodes.find((node) => node.kept && test(node.row));
    if (!hidden) return shown;
    for (let node = hidden.parent; node; node = node.parent) node.open = true;
    this.refresh();
    return this.lines.indexOf(hidden);
  }

  csv(): Blob | string {
    const { columns, tree, total, url } = this.head;
    if (url && hasServer() && total > this.head.rows.length) return wholeCsvUrl(url, this.order);
    const keys = [...(tree ? ['depth'] : []), ...columns.map((column) => column.key)];
    const rows = this.flatten(() => true).map(({ row, depth }) => (tree ? { ...row, depth } : row));
    return new Blob([delimited(keys, rows, ',')], { type: 'text/csv' });
  }

  private add(row: Row, parent: Node | undefined): Node {
    const depth = parent ? parent.depth + 1 : 0;
    const unloaded = this.options.lazy?.has(row) ?? false;
    const open = unloaded ? false : undefined;
    const node: Node = { row, depth, open, parent, children: [], unloaded, kept: true };
    if (parent) parent.unloaded = false;
    (parent?.children ?? this.roots).push(node);
    this.nodes.push(node);
    return node;
  }

  private async loadChildren(node: Node): Promise<void> {
    node.unloaded = false;
    this.error = undefined;
    try {
      for (const row of (await this.options.lazy?.load(node.row)) ?? []) this.add(row, node);
    } catch (error) {
      Object.assign(node, { unloaded: true, open: false });
      this.error = String(error);
    }
    this.refresh();
  }

  /** Views put the heaviest child first, so this is the hot path. */
  private openFirstPath(): void {
    let node = this.roots[0];
    for (; node?.children.length && node.depth < FIRST_PATH_DEPTH; node = node.children[0]) {
      node.open = true;
    }
  }

  private filter(part: string): void {
    const keys = this.head.columns.filter(({ use }) => use !== 'link').map(({ key }) => key);
    const holds = (cell: unknown) => typeof cell === 'string' && cell.toLowerCase().includes(part);
    const leadsToMatch = new Set<Node | undefined>();
    for (const node of this.nodes) {
      const matches = part !== '' && keys.some((key) => holds(node.row[key]));
      node.kept = part === '' || matches || (node.parent?.kept ?? false);
      let ancestor = matches ? node.parent : undefined;
      for (; ancestor && !leadsToMatch.has(ancestor); ancestor = ancestor.parent) {
        leadsToMatch.add(ancestor);
      }
    }
    for (const node of leadsToMatch) if (node) node.kept = node.open = true;
  }

  private sorted(siblings: readonly Node[]): Node[] {
    const { sort } = this.order;
    const kept = siblings.filter((node) => node.kept);
    const [key, sign] = sort.startsWith('-') ? [sort.slice(1), -1] : [sort, 1];
    return key ? kept.sort((a, b) => compareCells(a.row[key], b.row[key], sign)) : kept;
  }

  /** Without recursion, since stacks can be thousands deep. */
  private flatten(enters: (node: Node) => boolean | undefined, roots = this.roots): Node[] {
    const lines: Node[] = [];
    const pending = this.sorted(roots).reverse();
    for (let node = pending.pop(); node; node = pending.pop()) {
      lines.push(node);
      if (enters(node))
        for (const child of this.sorted(node.children).reverse()) pending.push(child);
    }
    return lines;
  }

  private refresh(): void {
    this.lines = this.flatten((node) => node.open);
    this.options.changed();
  }
}
