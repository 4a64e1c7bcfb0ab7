// The choice between the frames of scripts and native ones.
import assert from 'node:assert/strict';
import { eventually, hasAccess, open, record, tableRows, viewerTest } from './harness';

const NATIVE = 'node::LoadEnvironment';
const SCRIPTED = 'LoadEnvironmentSlowly';
const SCRIPT = `function ${SCRIPTED}() { for (let x = 0; x < 1e8; x++); } ${SCRIPTED}()`;

viewerTest('a tree shows script frames, native frames or both', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  const capture = record('node.tks', '--', 'node', '-e', SCRIPT);
  await open(page, capture, 'tab=timeline&stacks.group=none');
  await page.keyboard.press('t');
  await page.getByRole('radio', { name: 'Flat' }).click();
  await page.getByRole('searchbox', { name: 'Filter' }).fill('LoadEnvironment');
  for (const [choice, expected] of [
    ['Native', [NATIVE]],
    ['Both', [SCRIPTED, NATIVE]],
    ['Script', [SCRIPTED]],
  ] as const) {
    await page.getByRole('radio', { name: choice }).click();
    await eventually(async () => {
      const rows = await tableRows(page, 'Stack Analysis');
      const names = new Set(rows.map((row) => row.name));
      assert.ok(expected.every((name) => names.has(name)));
      assert.equal(names.has(SCRIPTED), choice !== 'Native');
    });
  }
});
