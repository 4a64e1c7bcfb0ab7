// The timeline and Element Details.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import {
  assertDuration,
  build,
  demo,
  eventually,
  hasAccess,
  oddValues,
  open,
  record,
  settle,
  stateField,
  viewerTest,
} from './harness';
import {
  details,
  expectHeading,
  expectSpan,
  fact,
  lane,
  OF_TITLE,
  openAround,
  pointAt,
  titleEvent,
  type Timed,
  type Viewport,
} from './timeline-harness';

interface Wait extends Timed {
  stack_id: number;
  waker_stack_id: number;
  waker_pid: number;
}

/** The main thread's longest wait for a server. */
function longestWait(): Wait {
  return demo().row<Wait>(
    `SELECT wait.start - capture_start() AS start, duration, stack_id, waker_stack_id, waker.pid AS waker_pid
     FROM thread_states wait JOIN threads waker ON waker.thread_id = wait.waker_thread_id
     WHERE wait.${OF_TITLE} AND waker.name = 'AP1' ORDER BY duration DESC LIMIT 1`,
  );
}

async function expectStack(page: Page, section: string, id: number, kernel = false): Promise<void> {
  const expected = demo().query<{ function: string }>(
    `SELECT function FROM stack_frames WHERE stack_id = ${id} AND (${kernel} OR NOT in_kernel) ORDER BY depth`,
  );
  assert.ok(expected.length > 0);
  const frames = details(page).getByRole('region', { name: section }).locator('li > .mono');
  await eventually(async () =>
    assert.deepEqual(
      await frames.allTextContents(),
      expected.map((row) => row.function),
    ),
  );
}

viewerTest(
  'the overview leads to the slowest frame, which says where its time went',
  async (page, t) => {
    if (!hasAccess(t, 'perf')) return;
    const frame = titleEvent("format = 'Frame %d' ORDER BY duration DESC");
    const { length } = demo().row<{ length: number }>(
      "SELECT value - capture_start() AS length FROM metadata WHERE key = 'end'",
    );
    await open(page, demo(), 'tab=timeline');
    const middle = frame.start + frame.duration / 2;
    const overview = page.locator('.overview-name');
    await page.mouse.click(...(await pointAt(page, { from: 0, to: length }, middle, overview)));
    await expectHeading(page, frame.name);
    assertDuration(await fact(page, 'Duration'), frame.duration);
    assertDuration(await fact(page, 'Execution'), frame.execution);
    assertDuration(await fact(page, 'Stall'), frame.stall);
  },
);

viewerTest(
  'a frame’s wait leads to the readying thread, in a process that was hidden',
  async (page, t) => {
    if (!hasAccess(t, 'bpf')) return;
    const wait = longestWait();
    const frame = titleEvent(
      `format = 'Frame %d' AND start <= capture_start() + ${wait.start} ORDER BY start DESC`,
    );
    const waker = `AP1, server (${wait.waker_pid})`;
    const viewport = await openAround(page, frame);
    await page.mouse.click(...(await pointAt(page, viewport, wait.start, lane(page, 'Main'))));
    await expectHeading(page, frame.name);
    await details(page)
      .getByRole('link', { name: `woken by ${waker}` })
      .first()
      .click();
    await expectHeading(page, 'Waiting in receive_reply');
    assertDuration(await fact(page, 'Duration'), wait.duration);
    await expectStack(page, 'Call stack', wait.stack_id);
    await expectStack(page, 'Readying thread', wait.waker_stack_id);

    assert.equal(await lane(page, waker).count(), 0);
    await details(page).locator('[data-fact="Woken by"] a').click();
    await expectHeading(page, /^Running/);
    await lane(page, waker).and(page.locator('[aria-current=true]')).waitFor();

    await page.goBack();
    await expectHeading(page, 'Waiting in receive_reply');
    await details(page).getByRole('link', { name: 'at its start' }).click();
    await expectHeading(page, 'Context switch');
    assert.equal(await fact(page, 'From'), 'Main');
    await expectStack(page, 'Outgoing thread', wait.stack_id);
  },
);

viewerTest('a core shows what ran on it, and the stack at which that came in', async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  const run = demo().row<Timed & { cpu: number; stack_id: number }>(
    `SELECT * FROM (
       SELECT start - capture_start() AS start, duration, cpu, state, lag(stack_id) OVER (ORDER BY start) AS stack_id
       FROM thread_states WHERE thread_id = ${titleEvent("format = 'Frame %d'").thread_id})
     WHERE state = 'running' AND stack_id AND start > duration ORDER BY duration DESC LIMIT 1`,
  );
  const viewport = await openAround(page, run);
  await page.keyboard.press('c');
  const core = lane(page, `Core ${run.cpu}`);
  await eventually(async () => {
    if ((await core.count()) === 0) await page.getByLabel('Timeline').last().press('PageDown');
    await core.scrollIntoViewIfNeeded({ timeout: 1000 });
  });
  await settle(page);
  await page.mouse.click(...(await pointAt(page, viewport, run.start + run.duration / 2, core)));
  await expectHeading(page, 'Main');
  assert.equal(await fact(page, 'Core'), String(run.cpu));
  await expectStack(page, 'Incoming thread', run.stack_id);
});

viewerTest(
  'a sample shows its stack, and its source with the samples of each line',
  async (page, t) => {
    if (!hasAccess(t, 'perf')) return;
    const innermost = `samples JOIN stack_frames USING (stack_id) WHERE depth = 0 AND ${OF_TITLE}`;
    const sample = demo().row<{ time: number; stack_id: number; file: string; line: number }>(
      `SELECT time - capture_start() AS time, stack_id, file, line FROM ${innermost}
     AND tid = pid AND file LIKE '%/examples/game/%' LIMIT 1`,
    );
    const around = { name: '', start: sample.time - 200_000, duration: 400_000 };
    const viewport = await openAround(page, around);
    const band = page.getByRole('button', { name: 'Flame chart of Main' });
    await page.mouse.click(...(await pointAt(page, viewport, sample.time, band)));
    await expectStack(page, 'Call stack', sample.stack_id, true);

    const place = details(page).locator('.frame-place:has(button)').first();
    await place.evaluate(({ style }) => (style.maxWidth = '50px'));
    const [room, number] = await Promise.all(
      [place, place.getByText(`:${sample.line}`)].map((part) => part.boundingBox()),
    );
    assert.ok(room && number && number.x + number.width <= room.x + room.width + 0.5);

    await details(page).locator('.frame-place button').first().click();
    const { count } = demo().row(
      `SELECT count(*) AS count FROM ${innermost} AND file = '${sample.file}' AND line = ${sample.line}`,
    );
    const line = page.locator('.source-line[aria-current=true] > *');
    await line.first().waitFor();
    const text = readFileSync(sample.file, 'utf8').split('\n')[sample.line - 1];
    assert.deepEqual((await line.allTextContents()).slice(1), [`${count}`, `${sample.line}`, text]);
    await page.keyboard.press('Escape');

    const { function: root } = demo().row(
      `SELECT function FROM stack_frames WHERE stack_id = ${sample.stack_id} ORDER BY depth DESC`,
    );
    await band.click();
    await settle(page);
    await page.mouse.move(...(await pointAt(page, viewport, sample.time, band)));
    await page.getByRole('tooltip').getByText(String(root), { exact: true }).waitFor();
  },
);

viewerTest(
  'the keyboard searches, moves the selection, zooms and keeps bookmarks',
  async (page) => {
    const frame = titleEvent("name = 'Frame 123'");
    await open(page, demo(), 'tab=timeline');
    await page.keyboard.press('/');
    await page.keyboard.type('frame 123');
    await page.keyboard.press('Enter');
    await expectHeading(page, frame.name);
    for (const key of ['Escape', 'f', 'b']) await page.keyboard.press(key);
    const holdsFrame = ({ from, to }: Viewport) => from <= frame.start && to > frame.start;
    const fitted = await expectSpan(
      page,
      'viewport',
      (span) => holdsFrame(span) && span.to - span.from < 2 * frame.duration,
    );
    await settle(page);
    await page.keyboard.press('ArrowDown');
    await eventually(async () => {
      const id = (await stateField(page, 'selection'))?.split('_').at(-1) ?? '';
      const { parent_id } = demo().row(`SELECT parent_id FROM events WHERE event_id = ${id}`);
      assert.equal(parent_id, frame.event_id);
    });

    await page.keyboard.press('w');
    await expectSpan(page, 'viewport', ({ from, to }) => to - from < fitted.to - fitted.from);
    await page.keyboard.down('d');
    await expectSpan(page, 'viewport', ({ from }) => from > fitted.to);
    await page.keyboard.up('d');
    await page.keyboard.press('Escape');
    await page.reload();
    await settle(page);
    await page.keyboard.press(']');
    await expectSpan(page, 'viewport', holdsFrame);
  },
);

viewerTest('lanes pin, move, hide and come back', async (page) => {
  const order = () => page.locator('.lane-name .lane-title > .abridged').allTextContents();
  const choose = async (name: string, item: string) => {
    await lane(page, name).click({ button: 'right' });
    await page.getByRole('menu').getByText(item).click();
  };
  const expectFirst = (...names: string[]) =>
    eventually(async () => assert.deepEqual((await order()).slice(0, names.length), names));
  await open(page, demo(), 'tab=timeline');
  const [first = '', second = '', third = ''] = await order();
  await choose(third, 'Pin to the top');
  await choose(second, 'Move up');
  await expectFirst(third, second, first);
  await choose(second, 'Hide');
  await expectFirst(third, first);
  await page.getByRole('button', { name: 'Show 1 hidden lane' }).click();
  await expectFirst(third, second, first);
});

viewerTest('names that look like markup stay text in the Timeline tab', async (page) => {
  const capture = record('markup.tks', '--', build('odd_names.c'));
  const event = titleEvent("name LIKE '<img%Frame 7'", capture);
  const viewport = await openAround(page, event, 'range.tab=list', capture);
  const middle = event.start + event.duration / 2;
  await page.mouse.click(...(await pointAt(page, viewport, middle, lane(page, '<b id=odd>x</b>'))));
  await expectHeading(page, event.name);
  await page.getByRole('tooltip').getByText(event.name).waitFor();
  await page.getByRole('row', { name: event.name, selected: true }).waitFor();
  assert.equal(await page.locator('#odd').count(), 0);
});

viewerTest('a white event has a box in the light theme', async (page) => {
  const event = titleEvent("name = 'White'", oddValues());
  const viewport = await openAround(page, event, '', oddValues());
  const time = event.start + 0.9 * event.duration;
  const point = await pointAt(page, viewport, time, lane(page, 'odd_values'));
  const pixel = await page
    .locator('.timeline-plot canvas')
    .evaluate((canvas: HTMLCanvasElement, [x, y]) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [...(canvas.getContext('2d')?.getImageData(x - left, y - top, 1, 1).data ?? [])];
    }, point);
  const [red = 0, green, blue] = pixel;
  assert.ok(red === green && red === blue && red > 160 && red < 224, `it is ${pixel.join()}`);
});

viewerTest('the selection stays on screen between threads and cores', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  const { event_id, thread_id, start, duration } = titleEvent("name = 'On T29'", oddValues());
  const { cpu } = oddValues().row(
    `SELECT cpu FROM thread_states WHERE thread_id = ${thread_id} AND start <= capture_start() + ${start}
     ORDER BY start DESC LIMIT 1`,
  );
  const selection = `event_${thread_id}_${start}_${duration}_${event_id}`;
  await open(page, oddValues(), `tab=timeline&selection=${selection}`);
  // Only the lanes on screen exist.
  for (const name of [`Core ${cpu}`, 'T29']) {
    await page.keyboard.press('c');
    await lane(page, name).waitFor();
  }
});

viewerTest('among the cores, a counter says whose it is', async (page) => {
  const servers = demo().query("SELECT process_id, pid FROM processes WHERE name = 'server'");
  assert.equal(servers.length, 2);
  const processes = servers.map(({ process_id }) => process_id).join('_');
  await open(page, demo(), `tab=timeline&lanes=cores&processes=${processes}`);
  await page
    .locator('.timeline-scroller')
    .evaluate((lanes) => lanes.scrollTo(0, lanes.scrollHeight));
  for (const { pid } of servers) {
    const counter = lane(page, `Creatures near the player, server (${pid})`);
    await counter.getByText(`server (${pid})`).waitFor();
  }
});
