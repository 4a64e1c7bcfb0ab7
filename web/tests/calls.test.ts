// The views of hooked calls, from the hot path to the timeline, and the lists that they feed.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import {
  assertDuration,
  build,
  download,
  eventually,
  open,
  record,
  SCRATCH,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
  type Capture,
} from './harness';

const FRAME_COUNT = 40;
const SLOW_CALL_NS = 400e6;

let program: string | undefined;
let callgraph: Capture | undefined;

const title = () => (program ??= build('call_tree.c'));
const level = () => (callgraph ??= record('level.tks', '--function', 'play_level', '--', title()));

const names = async (page: Page, name: string) =>
  (await tableRows(page, name)).map((row) => row.function?.trim());
const cell = (page: Page, name: string, text: string) =>
  table(page, name).getByText(text, { exact: true });
const centre = (page: Page) => page.locator('.butterfly-centre h3').textContent();
const savedList = (name: string) =>
  readFileSync(join(SCRATCH, 'tickscope/lists/call_tree', `${name}.txt`), 'utf8');

viewerTest('the hot path leads to the butterfly, the histogram and the timeline', async (page) => {
  await open(page, level());
  assert.deepEqual(await names(page, 'Hot path'), [
    'play_level',
    'run_frame',
    'load_chunk',
    'wait_for_disk',
  ]);
  await cell(page, 'Hot path', 'load_chunk').click();
  await settle(page);
  assert.equal(await centre(page), 'load_chunk');
  assert.deepEqual(await names(page, 'Callers'), ['run_frame']);
  assert.equal((await tableRows(page, 'Callees'))[0]?.calls, String(FRAME_COUNT));

  await cell(page, 'Callees', 'wait_for_disk').dblclick();
  await settle(page);
  assert.equal(await centre(page), 'wait_for_disk');
  const selected = table(page, 'Callgraph').locator('[aria-selected=true] [data-key=function]');
  assert.equal((await selected.textContent())?.trim(), 'wait_for_disk');

  const bars = page.locator('.call-histogram-bars > div');
  const counts = await bars.evaluateAll((all) => all.map((bar) => Number(bar.dataset.calls)));
  assert.equal(
    counts.reduce((sum, count) => sum + count),
    FRAME_COUNT,
  );
  assert.equal(await bars.last().getAttribute('data-outlier'), 'true');
  assert.match(
    String(await page.locator('.call-histogram-advice code').textContent()),
    /^--function 'wait_for_disk' --slower-than \d/,
  );

  await bars.last().click();
  await settle(page);
  const slow = level().row<{ call_id: number; duration: number }>(
    "SELECT call_id, duration FROM calls WHERE function = 'wait_for_disk' ORDER BY duration DESC",
  );
  assert.ok(slow.duration >= SLOW_CALL_NS);
  assert.equal(await stateField(page, 'tab'), 'timeline');
  assert.match(
    String(await stateField(page, 'selection')),
    new RegExp(`^call_.*_${slow.call_id}$`),
  );
  assertDuration(String(await page.locator('[data-fact=Duration]').textContent()), slow.duration);

  await page.getByRole('region', { name: 'Inside' }).getByText('run_frame').click();
  await page.getByRole('tab', { name: 'Callgraph' }).click();
  await eventually(async () => assert.equal(await centre(page), 'run_frame'));
});

viewerTest(
  'the callgraph has a row for the captured call and for what ran beside it',
  async (page) => {
    await open(page, level(), 'tab=callgraph');
    const roots = table(page, 'Callgraph').locator('[aria-level="1"] [data-key=function]');
    const [first, ...others] = await roots.allTextContents();
    assert.equal(first, 'play_level captured');
    assert.match(others.join(), /work|run_job/);

    await page.getByLabel('Filter').fill('tiny');
    await eventually(async () =>
      assert.deepEqual(await names(page, 'Callgraph'), [
        'play_level captured',
        'run_frame',
        'draw',
        'tiny',
      ]),
    );
    assert.equal((await tableRows(page, 'Callgraph')).at(-1)?.calls, '20,000');

    await page.getByRole('tab', { name: 'Timeline' }).click();
    await page.getByLabel(/^Search/).fill('load_ch');
    await page.keyboard.press('Enter');
    const { call_id } = level().row(
      "SELECT call_id FROM calls WHERE function = 'load_chunk' ORDER BY start",
    );
    await eventually(async () =>
      assert.match(String(await stateField(page, 'selection')), new RegExp(`^call_.*_${call_id}$`)),
    );

    await page.getByRole('tab', { name: 'Inlined Functions' }).click();
    await cell(page, 'Inlined functions', 'mix').dblclick();
    await eventually(async () => assert.equal((await names(page, 'Inlined functions'))[1], 'tiny'));
  },
);

viewerTest('the menu and the selector fill the lists that a later capture uses', async (page) => {
  await open(page, level());
  await cell(page, 'Hot path', 'load_chunk').click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Add a bracket' }).click();
  await eventually(() => assert.equal(savedList('brackets'), 'load_chunk\n'));

  await page.getByRole('button', { name: 'Function lists' }).click();
  await page.getByRole('button', { name: 'Select…' }).click();
  await page.getByLabel('Regular expression').fill('^(draw|run_f)');
  await eventually(async () => assert.equal((await tableRows(page, 'Functions')).length, 2));
  await cell(page, 'Functions', 'draw').click();
  await cell(page, 'Functions', 'run_frame').click();
  await page.getByRole('button', { name: 'Choose 2' }).click();
  await page.getByRole('button', { name: 'Remove run_frame' }).click();
  await eventually(() => assert.equal(savedList('tracked'), 'draw\n'));

  const later = record('later.tks', '--saved-lists', '--', title());
  assert.deepEqual(later.query("SELECT name, count(*) n FROM events WHERE source = 'bracket'"), [
    { name: 'load_chunk', n: FRAME_COUNT },
  ]);
  await open(page, later, 'tab=timeline&range.tab=list&list.kind=function-calls');
  assert.deepEqual(new Set(await names(page, 'Function Calls')), new Set(['draw']));
  await table(page, 'Function Calls').locator('.table-row').first().click();
  await page.getByRole('link', { name: 'all its calls' }).click();
  await page.getByRole('checkbox', { name: 'Tracked: draw' }).click();
  await eventually(() => assert.equal(savedList('tracked'), ''));
  await page.getByRole('tab', { name: 'Stack Analysis' }).click();
  await page.getByRole('button', { name: 'Track', exact: true }).click();
  await page.getByRole('button', { name: 'Untrack' }).waitFor();
  assert.equal(savedList('tracked'), 'draw\n');
});

viewerTest('hooked calls are inverted and exported as any other stacks are', async (page) => {
  await open(page, level(), 'tab=callgraph');
  await page.getByText('Stack Analysis', { exact: true }).click();
  await page.getByLabel('Invert').check();
  await settle(page);
  await page.getByLabel('Group by').selectOption('none');
  await cell(page, 'Calls by stack', 'wait_for_disk').waitFor();
  await settle(page);
  const rows = await tableRows(page, 'Calls by stack');
  assert.match(rows[0]?.name?.trim() ?? '', /^(wait_for_disk|run_job)$/);
  await page.getByRole('button', { name: 'Export…' }).click();
  const saved = await download(page.getByRole('menuitem', { name: 'Folded stacks' }));
  assert.match(readFileSync(saved, 'utf8'), /;play_level;\S+ \d+$/m);
});
