// The tabs of an instruction trace, on the example of two layouts.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  cutLines,
  eventually,
  expectInSight,
  open,
  PREFIX,
  record,
  ROOT,
  SCRATCH,
  serve,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
  type Capture,
} from './harness';

// From the example's source: 200,000 structures of 128 bytes, of which a step needs 8.
const PARTICLES = '200,000';
const WASTEFUL_LINE = String(
  readFileSync(`${ROOT}/examples/layout/main.c`, 'utf8')
    .split('\n')
    .findIndex((line) => line.includes('array_of_structures[i].height +=')) + 1,
);

let recorded: Capture | undefined;

function layout(): Capture {
  const trace = ['--type', 'instructions', '--function', 'step'];
  return (recorded ??= record(
    'layout.tks',
    ...trace,
    '--',
    `${PREFIX}/libexec/tickscope/demo/layout`,
  ));
}

viewerTest('the summary leads to the code and the data that waste cache lines', async (page) => {
  await open(page, layout());
  await page
    .getByRole('link', { name: /move_structures uses only 1[23]%.*array_of_structures/ })
    .click();
  await settle(page);
  const line = (await tableRows(page, 'Source')).find((row) => row.line === WASTEFUL_LINE);
  assert.match(line?.text ?? '', /array_of_structures\[i\]\.height \+=/);
  assert.equal(line?.l1d_misses, PARTICLES);
  const load = (await tableRows(page, 'Disassembly')).find((row) => row.l1d_misses === PARTICLES);
  assert.equal(load?.line, WASTEFUL_LINE);
  const misses = table(page, 'Disassembly').locator('.cursor [data-key=l1d_misses]');
  assert.equal(await misses.textContent(), PARTICLES);
  await page.setViewportSize({ width: 1024, height: 768 });
  for (const name of ['Source', 'Disassembly']) assert.deepEqual(await cutLines(page, name), []);
  await expectInSight(page.getByRole('button', { name: 'Export as a web page' }));

  await page.getByRole('tab', { name: 'Cache' }).click();
  await settle(page);
  const data = await tableRows(page, 'Cache lines by data');
  assert.deepEqual([data[0]?.data, data[0]?.used_percent], ['array_of_structures', '12.5%']);
  assert.equal(data.find((row) => row.data === 'structure_of_arrays')?.used_percent, '100.0%');
  const [worst] = await tableRows(page, 'Cache lines by instruction');
  assert.equal(worst?.source, `main.c:${WASTEFUL_LINE}`);

  await page.getByRole('button', { name: 'Simulated caches' }).click();
  await page.getByLabel('L1 data').fill('nonsense');
  await page.keyboard.press('Enter');
  await page.getByText('cannot be "nonsense"').waitFor();
  await page.getByLabel('L1 data').fill('64,1');
  await page.keyboard.press('Enter');
  // With room for one line, the two arrays evict each other.
  await eventually(async () => {
    const rows = await tableRows(page, 'Cache lines by data');
    assert.notEqual(rows.find((row) => row.data === 'structure_of_arrays')?.used_percent, '100.0%');
  });
});

viewerTest('the picture leads to a list that scrolls to its end; traces compare', async (page) => {
  await open(page, layout(), 'tab=addresses');
  await page.mouse.move(500, 250);
  await page.mouse.down();
  await page.mouse.move(700, 500, { steps: 3 });
  await page.mouse.up();
  await settle(page);
  const [from, to] = (await stateField(page, 'trace.frame'))?.split('_').map(Number) ?? [];
  await page.mouse.move(600, 300);
  assert.match((await page.getByRole('tooltip').textContent()) ?? '', /^array_of_structures/);
  await page.mouse.dblclick(600, 300);
  await settle(page);
  const seq = Number(await stateField(page, 'trace.seq'));
  assert.ok(seq > Number(from) && seq < Number(to));
  const cursor = table(page, 'Instructions').locator('.cursor [data-key=text]');
  assert.equal(
    await cursor.textContent(),
    layout().row(`SELECT text FROM instructions WHERE seq = ${seq}`).text,
  );

  await page.getByLabel('Go to instruction').fill('1.5M');
  await page.keyboard.press('Enter');
  await table(page, 'Instructions').locator('.cursor[aria-rowindex="1500002"]').waitFor();

  await table(page, 'Instructions').focus();
  await page.keyboard.press('End');
  await eventually(async () => assert.equal(await cursor.textContent(), 'ret'));

  const twin = join(SCRATCH, 'twin.tks');
  copyFileSync(layout().path, twin);
  await page.goto(`${await serve(layout().path, twin)}#tab=compare`);
  const verdicts = (await tableRows(page, 'Compared functions')).map(({ verdict }) => verdict);
  assert.deepEqual(new Set(verdicts), new Set(['within noise']));
});
