// The Compare tab and the Summary on a program without events, and the tabs of many captures.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import {
  build,
  eventually,
  expectInSight,
  hasAccess,
  open,
  record,
  SCRATCH,
  serve,
  settle,
  table,
  tableRows,
  viewerTest,
  type Capture,
} from './harness';

let recorded: readonly [Capture, Capture, Capture] | undefined;

/** Two timing captures of one name, the second of thrice the work; and a summary. */
function runs() {
  if (recorded) return recorded;
  const program = build('inlined.cpp');
  for (const folder of ['old', 'new']) mkdirSync(join(SCRATCH, folder));
  return (recorded = [
    record('old/1.tks', '--', program, '8000000'),
    record('new/1.tks', '--', program, '24000000'),
    record('summary.tks', '--type', 'summary', '--', program, '1000'),
  ] as const);
}

viewerTest('runs without events are compared by function, and never falsely', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  await page.goto(`${await serve(...runs().map(({ path }) => path))}#tab=compare`);
  const [whole] = await tableRows(page, 'Compared functions');
  assert.match(whole?.verdict ?? '', /^(slower|within noise)$/);
  const choices = () => page.getByLabel('Left capture').locator('option').allTextContents();
  assert.deepEqual(await choices(), ['old/1.tks', 'new/1.tks', 'summary.tks']);

  await page.getByLabel('Right capture').selectOption('summary.tks');
  await page.getByText(/of the type timing, and summary.tks of the type summary/).waitFor();
  await page.getByRole('tab', { name: 'summary.tks' }).click();
  await page.getByRole('button', { name: 'Close this capture' }).click();
  await page.getByRole('tab', { name: 'old/1.tks' }).click();
  await page.reload();
  await table(page, 'Compared functions').waitFor();
  assert.deepEqual(await choices(), ['old/1.tks', 'new/1.tks']);

  await page.getByLabel('Right range').fill('2s..1s');
  await page.getByLabel('Right range').press('Enter');
  assert.match(await page.getByRole('alert').innerText(), /The end .* lies before the start/);
  await page.getByLabel('Right range').fill('');
  await page.getByLabel('Right range').press('Enter');
  await page.getByRole('group', { name: 'Left' }).getByRole('button', { name: /^Add/ }).click();
  await page.getByText('old/1.tks is there twice').waitFor();
  await page.getByRole('group', { name: 'Right' }).getByRole('button', { name: /^Add/ }).click();
  await settle(page);
  await page.getByText(/1.tks is there twice/).waitFor();
  assert.equal(await table(page, 'Compared functions').count(), 0);
});

viewerTest('a Summary without frames starts with what it has, overloads apart', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  await open(page, runs()[1]);
  const topOf = async (name: string) =>
    (await page.getByRole('region', { name }).boundingBox())?.y ?? NaN;
  for (const empty of ['Frame times', 'Slowest frames', 'Events by their own time']) {
    assert.ok((await topOf('Top functions')) < (await topOf(empty)), empty);
  }
  assert.doesNotMatch(
    await page.getByRole('region', { name: 'Frame times' }).innerText(),
    /--event/,
  );

  await open(page, runs()[2], 'tab=callgraph');
  await page.getByPlaceholder('Filter').first().fill('integrate');
  const overloads = async () =>
    (await tableRows(page, 'Callgraph'))
      .flatMap((row) => row.function?.match(/.*integrate.*\S/) ?? [])
      .sort();
  const expected = ['physics::integrate(double)', 'physics::integrate(int)'];
  await eventually(async () => assert.deepEqual(await overloads(), expected));

  await table(page, 'Callgraph').getByText('integrate(int)').click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Show source', exact: true }).click();
  await page.getByRole('dialog').waitFor();
  await page.goBack();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.getByRole('tab', { name: 'SQL' }).click();
  await page.goBack();
  await settle(page);
  assert.equal(await page.getByPlaceholder('Filter').first().inputValue(), 'integrate');
});

viewerTest('the open tab is in sight among seven', async (page) => {
  const paths = Array.from({ length: 7 }, (_, n) =>
    join(SCRATCH, `a-long-title-20260101-12000${n}.tks`),
  );
  for (const path of paths) copyFileSync(runs()[2].path, path);
  await page.setViewportSize({ width: 1280, height: 720 });
  await page.goto(`${await serve(...paths)}#capture=6`);
  await expectInSight(page.getByRole('tab', { name: '120006.tks', selected: true }));
});
