// Flows, arguments and logs in the viewer.
import assert from 'node:assert/strict';
import {
  assertDuration,
  build,
  eventually,
  record,
  settle,
  tableRows,
  viewerTest,
} from './harness';
import { details, expectHeading, fact, lane, openAround, pointAt } from './timeline-harness';

viewerTest('a flow is clicked and followed; arguments and logs stay text', async (page) => {
  const capture = record('one-flow.tks', '--', build('one_flow.c'));
  const flow = capture.row<{ name: string; start: number; duration: number }>(
    `SELECT kind AS name, from_time - capture_start() AS start, to_time - from_time AS duration
     FROM links`,
  );
  const viewport = await openAround(page, flow, '', capture);
  await settle(page);
  const tail = await pointAt(page, viewport, flow.start, lane(page, 'Producer'));
  const head = await pointAt(page, viewport, flow.start + flow.duration, lane(page, 'Consumer'));
  await page.mouse.click((tail[0] + head[0]) / 2, (tail[1] + head[1]) / 2);
  await expectHeading(page, 'Flow 7');
  assertDuration(await fact(page, 'Latency'), flow.duration);

  const region = (name: string) => details(page).getByRole('region', { name });
  await region('Comes into').getByRole('link').click();
  await expectHeading(page, 'Decode');
  assert.match(await region('Arguments').innerText(), /path\s+<b>rock<\/b>/);
  if (process.env.SHOT) await page.screenshot({ path: process.env.SHOT });
  await region('Flows from').getByRole('link').click();
  await expectHeading(page, 'Request');

  await page.getByLabel('Kind of data').selectOption('Logs');
  await page.getByLabel('Level', { exact: true }).selectOption('warning');
  await eventually(async () => {
    const rows = await tableRows(page, 'Logs');
    assert.deepEqual(
      rows.map(({ severity, text }) => [severity, text]),
      [['error', '<i>Bad</i> header']],
    );
  });
  if (process.env.SHOT) await page.screenshot({ path: process.env.SHOT + '2.png' });
});
