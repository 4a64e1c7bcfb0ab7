// The tables inside an exported page, which src/convert/html/page.h describes.
import type { Row, TableData } from '../api/types';

const texts = new Map(
  [...document.querySelectorAll<HTMLElement>('script[data-table]')].map((element) => [
    element.dataset.table ?? '',
    element,
  ]),
);

export function hasTable(name: string): boolean {
  return texts.has(name);
}

export function emptyTable<R>(...notes: string[]): TableData<R> {
  return { columns: [], tree: false, rows: [], total: 0, notes };
}

/** A table that the page lacks is empty, and says so. */
export async function readTable<R = Row>(name: string): Promise<TableData<R>> {
  const text = texts.get(name)?.textContent;
  if (!text) return emptyTable('This is not in the page; it needs the capture itself.');
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return (await new Response(json).json()) as TableData<R>;
}
