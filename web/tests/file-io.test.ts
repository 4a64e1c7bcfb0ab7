// File I/O in Range Details, on the timeline and in Element Details.
import assert from 'node:assert/strict';
import { basename } from 'node:path';
import {
  assertDuration,
  eventually,
  hasAccess,
  open,
  PREFIX,
  record,
  SCRATCH,
  settle,
  table,
  tableRows,
  viewerTest,
} from './harness';
import { fact, OF_TITLE } from './timeline-harness';

const PACK_BYTES = 12 * 512 * 512;
const launcher = [`${PREFIX}/libexec/tickscope/demo/launcher`, '--frames', '110'];

viewerTest("the demo's slowest read leads to its file, event and stack", async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  const game = record('io.tks', '--file-io', '--title', 'game', '--', ...launcher);
  const reads = game.query<{ duration: number; bytes: number }>(
    `SELECT duration, bytes FROM file_io JOIN processes USING (process_id)
     WHERE is_title AND op = 'read' ORDER BY duration DESC`,
  );
  // That is the pack, unless a thread lost its core while it opened a library.
  const { path } = game.row<{ path: string }>(
    `SELECT path FROM file_io WHERE ${OF_TITLE} GROUP BY path ORDER BY sum(duration) DESC`,
  );
  const expectFiles = async (name: string) => {
    const names = (await tableRows(page, name)).map((row) => row.name ?? '');
    assert.equal(names[0], path);
    assert.match(names.join(), /assets\.pack/);
  };
  await open(page, game);
  await page
    .getByRole('link', { name: /^The file that took the most time/ })
    .filter({ hasText: basename(path) })
    .waitFor();
  await expectFiles('Files');
  await page.getByRole('tab', { name: 'Timeline' }).click();
  await page.getByLabel('Kind of data').selectOption('File I/O');
  await expectFiles('File I/O in all');

  await page.getByRole('radio', { name: 'Items' }).click();
  await page.getByLabel('Operation', { exact: true }).selectOption('Reads');
  await settle(page);
  await table(page, 'File I/O').getByText('Duration').click();
  await eventually(async () =>
    assertDuration((await tableRows(page, 'File I/O'))[0]?.duration, reads[0]?.duration ?? NaN),
  );

  // That is the check of the whole pack, unless the thread lost its core in another read.
  const place = reads.findIndex(({ bytes }) => bytes === PACK_BYTES);
  await table(page, 'File I/O').locator('.table-row').first().click();
  for (let row = 0; row < place; row++) await page.keyboard.press('ArrowDown');
  const details = page.getByLabel('Element Details');
  assert.match(await fact(page, 'Path'), /assets\.pack/);
  assert.equal(await fact(page, 'Call'), 'pread64');
  await details.getByText('check_pack').waitFor();
  await details.getByRole('link', { name: 'Check pack' }).waitFor();
  await page.getByText('file I/O', { exact: true }).first().waitFor();
});

viewerTest('a path stays text', async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  const script = String.raw`echo >"$(printf '%s/caf\303\251 <img src=x>\n\377' "$0")"`;
  const odd = record('odd-path.tks', '--file-io', '--', 'sh', '-c', script, SCRATCH);
  await open(page, odd, 'tab=timeline&range.kind=file-io');
  await table(page, 'File I/O in all').getByText('café <img src=x>').click();
  assert.match(await fact(page, 'Path'), /café <img src=x>/);
  assert.equal(await page.locator('img[src=x]').count(), 0);
});
