// The Memory tab.
import assert from 'node:assert/strict';
import {
  demo,
  eventually,
  open,
  PREFIX,
  record,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
} from './harness';

const launcher = [`${PREFIX}/libexec/tickscope/demo/launcher`, '--frames', '110'];

viewerTest("the demo's leak leads to its stack, and a range narrows it", async (page) => {
  const game = record('memory.tks', '--memory', '--title', 'game', '--', ...launcher);
  await open(page, game, 'tab=memory');
  await page.getByRole('radio', { name: 'Not freed' }).click();
  const [leak] = await tableRows(page, 'Allocations in all');
  assert.match(leak?.name ?? '', /^make_thumbnail \(streaming\.c:\d+\)/);
  // Each load of a texture makes a thumbnail, and only the last is freed.
  const { loads } = game.row("SELECT count(*) AS loads FROM events WHERE name LIKE 'Load ground%'");
  assert.equal(Number(leak?.allocations), Number(loads) - 1);
  await table(page, 'Allocations in all').getByText('make_thumbnail').click();
  await page.getByLabel('Call stack of the largest block').getByText('streaming_run').waitFor();

  await page.getByLabel('Show as').selectOption('Address map');
  await page.getByTitle('make_thumbnail').first().click();
  await page.getByLabel('Call stack of the largest block').getByText('make_thumbnail').waitFor();
  await page.getByLabel('Show as').selectOption('By stack');
  await page.getByRole('radio', { name: 'Flat' }).click();
  await table(page, 'Allocations by stack').getByText('make_thumbnail').waitFor();

  await page.getByRole('radio', { name: 'At the peak' }).click();
  await page.getByLabel('Show as').selectOption('By event');
  await eventually(async () =>
    assert.equal((await tableRows(page, 'Allocations in all'))[0]?.name, 'Check pack'),
  );

  const notFreed = page.locator('[data-total="Not freed"]');
  const before = await notFreed.innerText();
  await page.locator('[data-total=Peak] a').click();
  await page.getByRole('tab', { name: 'Memory', exact: true }).click();
  await settle(page);
  assert.equal(await notFreed.innerText(), before);

  const whole = await page.locator('[data-total=Allocations]').innerText();
  const graph = page.getByLabel('Bytes in use');
  await graph.hover({ position: { x: 300, y: 30 } });
  await page.mouse.down();
  await graph.hover({ position: { x: 340, y: 30 } });
  await page.mouse.up();
  await eventually(async () => {
    assert.ok(await stateField(page, 'range'));
    assert.notEqual(await page.locator('[data-total=Allocations]').innerText(), whole);
  });

  const { process_id } = game.row("SELECT process_id FROM processes WHERE name = 'server'");
  assert.equal(await page.getByText('Memory covers the title only.').count(), 0);
  await open(page, game, `tab=memory&processes=${process_id}`);
  await page.getByText('Memory covers the title only.').first().waitFor();
});

viewerTest('without allocations the tab names the option', async (page) => {
  await open(page, demo(), 'tab=memory');
  await page.getByText('record with --memory').waitFor();
});
