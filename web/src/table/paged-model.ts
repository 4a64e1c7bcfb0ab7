// Rows of a view that stay on the server, which sorts and filters them. Pages come as they are seen.
import { fetchTable, messageOf, wholeCsvUrl } from '../api/client';
import type { Row, TableData } from '../api/types';
import type { Selection, TimedKind } from '../state/selection';
import type { Line, Model, Order } from './model';

const PAGE_ROWS = 200;
const KEPT_PAGES = 50;

export class PagedModel implements Model {
  count = 0;
  error: string | undefined;
  private readonly pages = new Map<number, readonly Row[]>();
  private readonly requests = new Map<number, AbortController>();

  /** `head` may be that of the previous order, which keeps the columns in place meanwhile. */
  constructor(
    private readonly viewUrl: string,
    private readonly kind: TimedKind | undefined,
    private readonly order: Order,
    public head: TableData | undefined,
    private readonly changed: () => void,
  ) {}

  get loading(): boolean {
    return this.error === undefined && (this.requests.size > 0 || this.pages.size === 0);
  }

  line(index: number): Line | undefined {
    const row = this.pages.get(Math.floor(index / PAGE_ROWS))?.[index % PAGE_ROWS];
    return row && { row, depth: this.head?.tree ? Number(row.depth) : 0 };
  }

  want(first: number, last: number): void {
    const [from, to] = [Math.floor(first / PAGE_ROWS), Math.floor(Math.max(0, last) / PAGE_ROWS)];
    for (const [page, request] of this.requests) {
      if (page >= from && page <= to) continue;
      request.abort();
      this.requests.delete(page);
    }
    for (let page = from; page <= to && this.error === undefined; page++) {
      if (!this.pages.has(page) && !this.requests.has(page)) void this.load(page);
    }
  }

  find(test: (row: Row) => boolean): number {
    for (const [page, rows] of this.pages) {
      const index = rows.findIndex(test);
      if (index >= 0) return page * PAGE_ROWS + index;
    }
    return -1;
  }

  async locate(selection: Selection, signal: AbortSignal): Promise<number> {
    if (selection.kind !== this.kind) return -1;
    const locate = [selection.lane, selection.start, selection.id].join('_');
    const { rows } = await fetchTable<{ row: number }>(this.url({ locate }), signal);
    return rows[0]?.row ?? -1;
  }

  csv(): string {
    return wholeCsvUrl(this.viewUrl, this.order);
  }

  cancel(): void {
    for (const request of this.requests.values()) request.abort();
    this.requests.clear();
    this.error = 'Cancelled.';
    this.changed();
  }

  private url(more: Record<string, string>): string {
    const [path = '', query] = this.viewUrl.split('?');
    const options = new URLSearchParams(query);
    for (const [name, value] of Object.entries({ ...this.order, ...more })) {
      if (value !== '') options.set(name, value);
    }
    return `${path}?${options.toString()}`;
  }

  private async load(page: number): Promise<void> {
    const request = new AbortController();
    this.requests.set(page, request);
    try {
      const url = this.url({ offset: String(page * PAGE_ROWS), limit: String(PAGE_ROWS) });
      const data = await fetchTable(url, request.signal);
      if (this.pages.size === 0) this.head = data;
      this.count = data.total;
      this.pages.set(page, data.rows);
      for (const old of [...this.pages.keys()].slice(0, -KEPT_PAGES)) this.pages.delete(old);
    } catch (error) {
      if (request.signal.aborted) return;
      this.error = messageOf(error);
    }
    this.requests.delete(page);
    this.changed();
  }
}
