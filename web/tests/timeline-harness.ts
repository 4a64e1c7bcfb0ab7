// What the tests of the Timeline tab share.
import assert from 'node:assert/strict';
import type { Locator, Page } from 'playwright-core';
import { demo, eventually, open, settle, stateField, type Capture } from './harness';

export interface Timed {
  name: string;
  /** Since the start of the capture. */
  start: number;
  duration: number;
}

export interface TitleEvent extends Timed {
  event_id: number;
  thread_id: number;
  execution: number;
  stall: number;
}

export interface Viewport {
  from: number;
  to: number;
}

/** SQL that keeps only the title's rows. */
export const OF_TITLE = 'process_id IN (SELECT process_id FROM processes WHERE is_title)';

/** The first of the title's events that pass; `where` may end in an ORDER BY. */
export function titleEvent(where: string, capture = demo()): TitleEvent {
  return capture.row<TitleEvent>(
    `SELECT name, start - capture_start() AS start, duration, event_id, thread_id, execution, stall
     FROM events WHERE ${OF_TITLE} AND ${where} LIMIT 1`,
  );
}

export async function openAround(page: Page, of: Timed, state = '', capture: Capture = demo()) {
  const margin = Math.ceil(of.duration / 10);
  const viewport = { from: of.start - margin, to: of.start + of.duration + margin };
  await open(page, capture, `tab=timeline&viewport=${viewport.from}_${viewport.to}&${state}`);
  return viewport;
}

export function lane(page: Page, name: string): Locator {
  return page.getByRole('group', { name, exact: true });
}

/** Where a time is on the page, level with the top line of `beside`: a lane, or a band's name. */
export async function pointAt(page: Page, { from, to }: Viewport, time: number, beside: Locator) {
  await settle(page);
  const plot = await page.locator('.timeline-plot').boundingBox();
  const name = await beside.boundingBox();
  assert.ok(plot && name);
  const x = plot.x + ((time - from) / (to - from)) * plot.width;
  return [x, name.y + Math.min(name.height / 2, 12)] as const;
}

export function details(page: Page): Locator {
  return page.getByRole('complementary', { name: 'Element Details' });
}

export async function fact(page: Page, name: string): Promise<string> {
  await settle(page);
  return details(page).locator(`[data-fact="${name}"]`).innerText();
}

export async function expectHeading(page: Page, name: string | RegExp): Promise<void> {
  await details(page).getByRole('heading', { name, exact: true, level: 3 }).waitFor();
}

/** The viewport or the range in the URL, once it passes. */
export async function expectSpan(
  page: Page,
  field: 'viewport' | 'range',
  passes: (span: Viewport) => boolean,
): Promise<Viewport> {
  const span = { from: NaN, to: NaN };
  await eventually(async () => {
    const text = (await stateField(page, field)) ?? '';
    [span.from = NaN, span.to = NaN] = text.split('_').map(Number);
    assert.ok(passes(span), `the ${field} is ${text}`);
  });
  return span;
}
