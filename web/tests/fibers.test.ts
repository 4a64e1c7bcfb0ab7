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
  // The arrow joins the middles of two lanes of one height, so it crosses their border halfway.
  const lower = lane(page, 'Consumer');
  const [x] = await pointAt(page, viewport, flow.start + flow.duration / 2, lower);
  await page.mouse.click(x, (await lower.boundingBox())?.y ?? 0);
  await expectHeading(page, 'Flow 7');
  assertDuration(await fact(page, 'Latency'), flow.duration);

  const region = (name: string) => details(page).getByRole('region', { name });
  await region('Comes into').getByRole('link').click();
  await expectHeading(page, 'Decode');
  assert.match(await region('Arguments').innerText(), /path\s+<b>rock<\/b>/);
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
});
