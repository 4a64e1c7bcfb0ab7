// GPU queues in the viewer: lanes, arrows, GPU Order, Metrics and memory.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import type { Page } from 'playwright-core';
import {
  assertDuration,
  build,
  Capture,
  eventually,
  open,
  PREFIX,
  SCRATCH,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
} from './harness';
import {
  details,
  expectHeading,
  fact,
  lane,
  openAround,
  pointAt,
  type Timed,
} from './timeline-harness';

const DRIVER = '/usr/lib/chromium/vk_swiftshader_icd.json';

interface Batch extends Timed {
  work_id: number;
  latency: number;
}

let recorded: Capture | undefined;

/** On a driver that every machine with the browser has. */
function recordGpu(name: string, ...words: string[]): Capture {
  const capture = new Capture(join(SCRATCH, name));
  execFileSync(
    `${PREFIX}/bin/tickscope`,
    ['record', '--scope', 'tree', '--gpu', '--sample-rate', '0', '-o', capture.path, ...words],
    { env: { ...process.env, VK_ICD_FILENAMES: DRIVER }, stdio: 'pipe' },
  );
  return capture;
}

/** The demo with its minimap. */
function gpuDemo(): Capture {
  const launcher = [`${PREFIX}/libexec/tickscope/demo/launcher`, '--gpu', '--frames', '8'];
  return (recorded ??= recordGpu('gpu.tks', '--title', 'game', '--gpu-memory', '--', ...launcher));
}

function gpuTest(name: string, body: (page: Page, capture: Capture) => Promise<void>) {
  viewerTest(name, async (page, t: TestContext) => {
    if (!existsSync(DRIVER)) return t.skip(`needs ${DRIVER}; install chromium-common`);
    await body(page, gpuDemo());
  });
}

function batch(capture: Capture, where: string): Batch {
  return capture.row<Batch>(
    `SELECT name, start - capture_start() AS start, duration, work_id, latency
     FROM gpu_work WHERE ${where} LIMIT 1`,
  );
}

async function expectSelected(page: Page, kind: string, id: number): Promise<void> {
  await eventually(async () =>
    assert.match((await stateField(page, 'selection')) ?? '', new RegExp(`^${kind}_.*_${id}$`)),
  );
}

/** Whether the canvas has, at that place on the page, the colour of a fence's arrow. */
function hasArrowAt(page: Page, place: readonly [number, number]): Promise<boolean> {
  return page.locator('.timeline-plot canvas').evaluate((canvas: HTMLCanvasElement, [x, y]) => {
    const probe = document.createElement('canvas').getContext('2d');
    const context = canvas.getContext('2d');
    if (!probe || !context) return false;
    probe.fillStyle = getComputedStyle(canvas).getPropertyValue('--accent');
    probe.fillRect(0, 0, 1, 1);
    const box = canvas.getBoundingClientRect();
    const found = context.getImageData(x - box.x, y - box.y, 1, 1);
    return found.data.join() === probe.getImageData(0, 0, 1, 1).data.join();
  }, place);
}

gpuTest('an arrow is followed from a batch to its signal, and on to a thread', async (page, c) => {
  const link = c.row<Record<string, number>>(
    `SELECT link_id, signal_work_id, wake_work_id, signal_time - capture_start() AS signalled
     FROM fence_links WHERE kind = 'queue-queue' AND value = 4`,
  );
  const overlay = batch(c, `work_id = ${link.wake_work_id}`);
  const particles = batch(c, `work_id = ${link.signal_work_id}`);
  const viewport = await openAround(page, overlay, '', c);
  const queue = lane(page, 'Graphics queue');
  await queue.scrollIntoViewIfNeeded();
  await settle(page);
  const middle = overlay.start + overlay.duration / 2;
  await page.mouse.click(...(await pointAt(page, viewport, middle, queue)));
  await expectHeading(page, 'Overlay');
  assertDuration(await fact(page, 'Latency'), overlay.latency);
  assert.match(await fact(page, 'Submitted in'), /^Submit, on Main/);

  const waits = details(page).getByRole('region', { name: 'Waits' });
  await waits.getByRole('link', { name: `#${link.link_id} Sparks moved = 4` }).click();
  await expectHeading(page, 'Sparks moved = 4');
  await expectSelected(page, 'fence', Number(link.link_id));
  await details(page).getByRole('link', { name: 'Particles, on Graphics queue' }).click();
  await expectSelected(page, 'gpu-work', particles.work_id);

  const signals = details(page).getByRole('region', { name: 'Signals' });
  await signals.getByRole('link', { name: 'Overlay, on Graphics queue' }).click();
  await expectSelected(page, 'gpu-work', overlay.work_id);
  await expectHeading(page, 'Overlay');
  await signals.getByRole('link', { name: /Main/ }).click();
  await expectHeading(page, /^Wait/);
  await waits.getByRole('link', { name: /Minimap drawn/ }).waitFor();
});

gpuTest(
  "a fence's arrow is drawn where it was signalled, and can be clicked",
  async (page, capture) => {
    const link = capture.row<Timed & Record<string, number>>(
      `SELECT link_id, process_id, signal_work_id,
            (SELECT queue_id FROM gpu_work WHERE work_id = signal_work_id) AS queue_id,
            signal_time - capture_start() AS start,
            wake_time - signal_time AS duration
     FROM fence_links WHERE fence_kind = 'fence' ORDER BY signal_time DESC`,
    );
    await page.setViewportSize({ width: 1366, height: 1400 });
    const around = { ...link, start: link.start - 1e6, duration: link.duration + 2e6 };
    const selection = ['fence', link.process_id, link.start, link.duration, link.link_id].join('_');
    const viewport = await openAround(page, around, `selection=${selection}`, capture);
    const place = await pointAt(page, viewport, link.start, lane(page, 'Graphics queue'));
    await eventually(async () => assert.ok(await hasArrowAt(page, place)));

    await page.getByRole('searchbox', { name: /^Search/ }).fill('overlay');
    await page.keyboard.press('Enter');
    await eventually(async () =>
      assert.match((await stateField(page, 'selection')) ?? '', /^gpu-/),
    );
    const signaller = batch(capture, `work_id = ${link.signal_work_id}`);
    const ofBatch = [
      'gpu-work',
      link.queue_id,
      signaller.start,
      signaller.duration,
      signaller.work_id,
    ];
    await openAround(page, around, `selection=${ofBatch.join('_')}`, capture);
    await page.mouse.click(...place);
    await expectSelected(page, 'fence', Number(link.link_id));
  },
);

gpuTest('GPU Order lists the batches by start, and selects them', async (page, capture) => {
  await open(page, capture, 'tab=timeline&range.tab=list&list.kind=gpu-order');
  const rows = await tableRows(page, 'GPU Order');
  assert.deepEqual(
    rows.slice(0, 4).map(({ name }) => name),
    ['Graphics queue', 'Particles', 'Base', 'Overlay'],
  );
  await table(page, 'GPU Order').getByText('Base').first().click();
  await expectSelected(page, 'gpu-work', batch(capture, "name = 'Base' ORDER BY start").work_id);
});

gpuTest('GPU Order follows the selection to the end of a long capture', async (page) => {
  const capture = recordGpu('crowd.tks', '--', build('gpu_cases.c', '-lvulkan'), 'crowd');
  await open(page, capture, 'tab=timeline&range.tab=list&list.kind=gpu-order');
  await page.getByRole('searchbox', { name: /^Search/ }).fill('last');
  await page.keyboard.press('Enter');
  const selected = table(page, 'GPU Order').getByRole('row', { selected: true });
  await selected.getByText('last', { exact: true }).waitFor();
});

gpuTest('a GPU event is a metric, whose longest is a link', async (page, capture) => {
  const { n, id } = capture.row<{ n: number; id: number }>(
    `SELECT count(*) AS n, event_id AS id, max(duration) FROM gpu_events
     WHERE format = 'Map %d balls'`,
  );
  const process = capture.row('SELECT process_id FROM processes WHERE is_title').process_id;
  const shown = encodeURIComponent(`${process},gpu-event,duration,,Map %25d balls`);
  await open(page, capture, `tab=metrics&metrics.shown=${shown}`);
  assert.equal(await page.locator('[data-statistic=Count] dd').innerText(), String(n));
  await page.locator('[data-statistic=Max] a').click();
  await expectSelected(page, 'gpu-event', id);
  await expectHeading(page, /^Map \d+ balls$/);
});
