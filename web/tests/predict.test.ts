// The Summary's speedups, and "What if this were faster".
import assert from 'node:assert/strict';
import {
  assertDuration,
  demo,
  eventually,
  hasAccess,
  open,
  settle,
  table,
  tableRows,
  tickscope,
  viewerTest,
} from './harness';

viewerTest('a speedup leads to its curve and to the frames that predict gives', async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  await page.setViewportSize({ width: 1366, height: 2000 });
  await open(page, demo());
  const ranked = demo().report('speedups', '--limit', '8');
  assert.deepEqual(
    (await tableRows(page, 'Worth making faster')).map(({ name }) => name),
    ranked.map(({ name }) => name),
  );
  const best = ranked.find(({ kind }) => kind !== 'lock');
  await table(page, 'Worth making faster')
    .getByRole('button', { name: String(best?.name), exact: true })
    .click();
  await page.getByRole('img', { name: 'Predicted gain against the time saved' }).waitFor();
  await page.getByRole('img', { name: 'Predicted frame times over the real ones' }).waitFor();
  await page.getByRole('slider').fill('80');
  const faster = `${best?.kind}:${best?.name}=80%`;
  const [mean] = JSON.parse(
    tickscope('predict', demo().path, '--faster', faster, '--format', 'json'),
  ) as {
    after: number;
  }[];
  await eventually(async () =>
    assertDuration((await tableRows(page, 'Prediction'))[0]?.after, mean?.after ?? NaN),
  );
  await settle(page);
  await page.keyboard.press('Escape');

  for (const name of ['Top functions', 'Events by their own time']) {
    await table(page, name).locator('.table-row').first().click({ button: 'right' });
    await page.getByRole('menuitem', { name: 'What if this were faster' }).click();
    await page.getByRole('dialog').getByText('This is a prediction').waitFor();
    await page.keyboard.press('Escape');
  }
});
