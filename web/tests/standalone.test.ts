// The page of `export --to html`, opened as a file.
import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import type { Page } from 'playwright-core';
import {
  assertDuration,
  demo,
  download,
  eventually,
  open,
  settle,
  tableRows,
  viewerTest,
} from './harness';
import { lane, pointAt, titleEvent } from './timeline-harness';

async function summaryTexts(page: Page): Promise<string[]> {
  await page.locator('.summary .listing .table-row').first().waitFor();
  await settle(page);
  return page.locator('.summary .card :is(li, dl, .table-row, .notice)').allTextContents();
}

viewerTest(
  'an exported page has the Summary, the hitches and the timeline, with no server',
  async (page) => {
    const others = demo().query('SELECT process_id FROM processes WHERE NOT is_title');
    await open(page, demo(), `processes=${others.map((row) => row.process_id).join('_')}`);
    const served = await summaryTexts(page);
    await page.getByRole('button', { name: 'Export as a web page' }).click();
    const path = await download(page.getByRole('dialog').getByRole('button', { name: 'Save' }));
    assert.match(path, /game\.html$/);

    const file = pathToFileURL(path).href;
    const asked: string[] = [];
    page.on(
      'request',
      (request) => /^(file|data):/.test(request.url()) || asked.push(request.url()),
    );
    await page.goto(file);
    assert.deepEqual(await summaryTexts(page), served);

    const [worst] = demo().report<{ name: string; duration: number }>('hitches');
    assert.ok(worst);
    await page.getByRole('tab', { name: 'Hitches' }).click();
    const [whole] = await tableRows(page, 'Causes');
    assert.equal(whole?.what, worst.name);
    assertDuration(whole.duration, worst.duration);
    await page.getByRole('button', { name: 'Show on the timeline' }).click();
    await lane(page, 'Critical Path').waitFor();
    const selection = page.getByRole('status', { name: 'Selection' });
    await selection.getByText(worst.name).waitFor();

    // One of the shortest events, which is far below a pixel of the whole capture.
    const event = titleEvent(
      "thread_id IN (SELECT thread_id FROM threads WHERE name = 'Worker 1') AND depth = 0 AND duration > 1000 ORDER BY duration",
    );
    const viewport = { from: event.start - event.duration, to: event.start + 2 * event.duration };
    await page.evaluate(() => localStorage.clear());
    await page.goto('about:blank');
    await page.goto(`${file}#tab=timeline&viewport=${viewport.from}_${viewport.to}`);
    await settle(page);
    const worker = page.getByRole('group', { name: /^Worker 1/ });
    await page.mouse.click(
      ...(await pointAt(page, viewport, event.start + event.duration / 2, worker)),
    );
    await eventually(async () =>
      assert.equal(await selection.locator('strong').innerText(), event.name),
    );
    assertDuration(await selection.locator('.number').first().innerText(), event.duration);

    await page.getByRole('button', { name: 'What this page leaves out' }).click();
    await page.getByText('need the capture itself').waitFor();
    assert.deepEqual(asked, []);
  },
);
