// A stream that the viewer knows only by its descriptor: the requests of a drive.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { assertDuration, Capture, ROOT, settle, table, tableRows, viewerTest } from './harness';
import { expectHeading, fact, lane, openAround, pointAt, type Timed } from './timeline-harness';

const PATH = join(ROOT, 'tests/compat/0.1/timing.tks');

viewerTest('a drive request is clicked in its lane, described and listed', async (page) => {
  const capture = new Capture(PATH);
  const request = capture.row<Timed & { drive: string; queue_depth: number }>(
    `SELECT op AS name, start - capture_start() AS start, duration, drive, queue_depth
     FROM drive_requests a WHERE NOT EXISTS (SELECT 1 FROM drive_requests b
       WHERE b.start != a.start AND b.start < a.end_time AND b.end_time > a.start)
     ORDER BY duration DESC LIMIT 1`,
  );
  await page.setViewportSize({ width: 1366, height: 1400 });
  const viewport = await openAround(page, request, '', capture);
  await settle(page);
  const middle = request.start + request.duration / 2;
  await page.mouse.click(...(await pointAt(page, viewport, middle, lane(page, request.drive))));
  await expectHeading(page, request.name);
  assertDuration(await fact(page, 'Duration'), request.duration);
  assert.equal(await fact(page, 'Lane'), request.drive);
  assert.equal(await fact(page, 'Queue depth'), String(request.queue_depth));

  await page.getByLabel('Kind of data').selectOption('Drive requests');
  await table(page, 'Drive requests').locator('[aria-selected=true]').waitFor();
  assert.equal((await tableRows(page, 'Drive requests'))[0]?.lane, request.drive);
});
