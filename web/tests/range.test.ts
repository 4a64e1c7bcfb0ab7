// The panel under the timeline: Range Details, the event lists and Stack Analysis.
import assert from 'node:assert/strict';
import type { Page } from 'playwright-core';
import {
  assertDuration,
  demo,
  eventually,
  hasAccess,
  open,
  settle,
  table,
  tableRows,
  viewerTest,
} from './harness';
import {
  expectHeading,
  expectSpan,
  fact,
  lane,
  OF_TITLE,
  openAround,
  pointAt,
  titleEvent,
} from './timeline-harness';

const counted = (count: unknown) => Number(count).toLocaleString('en-US');

function sampleCount(where: string): string {
  return counted(demo().row(`SELECT count(*) AS n FROM samples WHERE ${OF_TITLE} AND ${where}`).n);
}

const passingThrough = (name: string) =>
  `stack_id IN (SELECT stack_id FROM stack_frames WHERE function = '${name}')`;

/** The table's first rows have these names and inclusive counts. */
function expectTop(page: Page, name: string, ...expected: string[][]): Promise<void> {
  return eventually(async () => {
    const rows = (await tableRows(page, name)).slice(0, expected.length);
    assert.deepEqual(
      rows.map((row) => [row.name, row.inclusive]),
      expected,
    );
  });
}

viewerTest(
  'a dragged range groups the samples of all processes by core, then thread',
  async (page, t) => {
    if (!hasAccess(t, 'perf')) return;
    const servers = demo().query("SELECT process_id FROM processes WHERE name = 'server'");
    const [first, last] = [titleEvent("name = 'Frame 50'"), titleEvent("name = 'Frame 180'")];
    const frames = { name: '', start: first.start, duration: last.start - first.start };
    const visible = `processes=${servers.map((row) => row.process_id).join('_')}`;
    const viewport = await openAround(page, frames, visible);
    const main = page.getByRole('group', { name: /^Main, game/ });
    await page.mouse.move(...(await pointAt(page, viewport, first.start, main)));
    await page.mouse.down();
    await page.mouse.move(...(await pointAt(page, viewport, last.start, main)), { steps: 3 });
    await page.mouse.up();
    const near = (a: number, b: number) => Math.abs(a - b) < frames.duration / 200;
    const { from, to } = await expectSpan(
      page,
      'range',
      (span) => near(span.from, first.start) && near(span.to, last.start),
    );

    const inRange = `samples JOIN threads USING (thread_id) JOIN processes USING (process_id)
    WHERE processes.name != 'launcher' AND time - capture_start() BETWEEN ${from} AND ${to}`;
    const cores = demo().query(
      `SELECT 'Core ' || cpu AS name, count(*) AS n FROM ${inRange} GROUP BY 1`,
    );
    const expectGroup = async (level: number, name: unknown, count: unknown) => {
      const rows = table(page, 'Sampled functions').locator(`[aria-level="${level}"]`);
      const has = page.getByText(String(name), { exact: true });
      const cell = rows.filter({ has }).locator('[data-key=inclusive]');
      await eventually(async () => assert.equal(await cell.first().innerText(), counted(count)));
    };
    await page.getByLabel('Group by').selectOption('By cores');
    for (const { name, n } of cores) {
      await page.getByRole('searchbox', { name: 'Filter' }).fill(String(name));
      await expectGroup(1, name, n);
    }

    const busiest = demo().row(
      `SELECT 'Core ' || cpu AS core, format('%s, %s (%d)', threads.name, processes.name, processes.pid) AS name,
     count(*) AS n FROM ${inRange} GROUP BY 1, 2 ORDER BY n DESC`,
    );
    await page.getByRole('searchbox', { name: 'Filter' }).fill(String(busiest.core));
    await page.getByLabel('Group by').selectOption('By cores, then threads');
    await settle(page);
    // Only the busiest core starts open, and the busiest thread may be on another.
    await table(page, 'Sampled functions').getByText(String(busiest.core), { exact: true }).click();
    await page.keyboard.press('ArrowRight');
    await expectGroup(2, busiest.name, busiest.n);
  },
);

viewerTest(
  'stacks narrow to an event, root at a function, invert, and become flames',
  async (page, t) => {
    if (!hasAccess(t, 'perf')) return;
    const name = 'Stack Analysis';
    await open(page, demo(), 'tab=timeline&stacks.group=none');
    await page.keyboard.press('t');
    await page.getByRole('radio', { name: 'Flat' }).click();
    await page.getByRole('searchbox', { name: 'Filter' }).fill('jobs_run');
    const all = sampleCount(passingThrough('jobs_run'));
    await expectTop(page, name, ['jobs_run', all]);

    await page.getByLabel('Only inside an event').focus();
    await page.getByLabel('Only inside an event').selectOption('Inside any Render');
    const inRender = `EXISTS (SELECT 1 FROM events e WHERE e.name = 'Render'
    AND e.thread_id = samples.thread_id AND e.start <= time AND e.end_time > time)`;
    await expectTop(page, name, [
      'jobs_run',
      sampleCount(`${passingThrough('jobs_run')} AND ${inRender}`),
    ]);
    await page.getByLabel('Only inside an event').selectOption('Anywhere');
    await expectTop(page, name, ['jobs_run', all]);

    await table(page, name).getByText('jobs_run').click({ button: 'right' });
    await page.getByRole('menuitem', { name: 'Callers' }).click();
    await page.getByRole('radio', { name: 'Flames' }).click();
    await settle(page);
    const graph = page.getByLabel(`Flame graph of ${name}`);
    for (const key of ['ArrowDown', 'ArrowDown', 'ArrowDown']) await graph.press(key);
    const caller = demo().row(
      `SELECT caller.function, count(*) AS n FROM samples JOIN stack_frames own USING (stack_id)
     JOIN stack_frames caller ON caller.stack_id = own.stack_id AND caller.depth = own.depth + 1
     WHERE own.function = 'jobs_run' GROUP BY 1 ORDER BY n DESC`,
    );
    await graph
      .getByRole('status')
      .getByText(` ${counted(caller.n)} (`)
      .waitFor();
    const [shown = ''] = (await graph.getByRole('status').innerText()).split(' ');
    await expectHeading(page, shown);
    await eventually(async () =>
      assert.equal(await fact(page, 'Inclusive'), sampleCount(passingThrough(shown))),
    );

    await page.getByRole('button', { name: 'Callers of jobs_run' }).click();
    await settle(page);
    await graph.hover({ position: { x: 20, y: 8 } });
    await page
      .getByRole('tooltip')
      .getByText(`${sampleCount('1')} (100.0%)`)
      .waitFor();
  },
);

viewerTest('CPU Order and the timeline keep one selection, each way', async (page) => {
  const frame = titleEvent("name = 'Frame 90'");
  const child = titleEvent(`parent_id = ${frame.event_id}`);
  const viewport = await openAround(page, frame, 'range.tab=list');
  const middle = frame.start + frame.duration / 2;
  await page.mouse.click(...(await pointAt(page, viewport, middle, lane(page, 'Main'))));
  const list = table(page, 'CPU Order');
  const selected = list.getByRole('row', { selected: true });
  await selected.getByText(frame.name).waitFor();
  assertDuration(await selected.locator('[data-key=duration]').innerText(), frame.duration);

  await list.press('ArrowRight');
  await list.press('ArrowDown');
  await expectHeading(page, child.name);
  assertDuration(await fact(page, 'Duration'), child.duration);

  await page.getByRole('searchbox', { name: 'Filter' }).fill('frame 19');
  await eventually(async () => {
    const names = (await tableRows(page, 'CPU Order')).map((row) => row.name);
    assert.deepEqual(names.slice(0, 4), ['Main', 'Frame 19', 'Frame 190', 'Frame 191']);
  });
});

viewerTest(
  'items are sorted on the server, and the selection is found on any page',
  async (page) => {
    const frame = titleEvent("name = 'Frame 170'");
    const selection = `event_${frame.thread_id}_${frame.start}_${frame.duration}_${frame.event_id}`;
    await openAround(page, frame, `range.kind=events&selection=${selection}`);
    const steps = (await tableRows(page, 'Events in all')).find((row) => row.format === 'Frame %d');
    assert.equal(steps?.count, '200');

    await page.getByRole('radio', { name: 'Items' }).click();
    const list = table(page, 'Events');
    await list.getByRole('row', { selected: true }).getByText(frame.name).waitFor();
    const { n } = demo().row(`SELECT count(*) AS n FROM events WHERE ${OF_TITLE}`);
    await page.getByText(`${counted(n)} rows`).waitFor();

    await page.keyboard.press('Escape');
    await list.getByRole('button', { name: 'Duration' }).click();
    const longest = titleEvent('1 ORDER BY duration DESC');
    await eventually(async () =>
      assert.equal((await tableRows(page, 'Events'))[0]?.name, longest.name),
    );
  },
);

viewerTest(
  'every kind of data shows in both forms, and Function Calls has each sample',
  async (page, t) => {
    if (!hasAccess(t, 'perf')) return;
    await open(page, demo(), 'tab=timeline&range.as=items');
    const kinds = { Markers: 'markers', Counters: 'counters', 'Context switches': 'thread_states' };
    for (const [label, source] of Object.entries(kinds)) {
      await page.getByLabel('Kind of data').selectOption(label);
      const { n } = demo().row(`SELECT count(*) AS n FROM ${source} WHERE ${OF_TITLE}`);
      await page.getByText(new RegExp(`^${counted(n)} rows?$`)).waitFor();
      await page.getByRole('radio', { name: 'Summary' }).click();
      await tableRows(page, `${label} in all`);
      await page.getByRole('radio', { name: 'Items' }).click();
    }
    await page.getByRole('tab', { name: 'Event List' }).click();
    await page.getByLabel('Kind of data').selectOption('Function Calls');
    await page.getByText(`${sampleCount('1')} rows`).waitFor();
    await table(page, 'Function Calls').press('ArrowDown');
    await expectHeading(page, 'Sample');
  },
);
