// Each link and click leaves a state that makes sense, and keeps the choices made before it.
import assert from 'node:assert/strict';
import type { Page } from 'playwright-core';
import {
  demo,
  eventually,
  expectInSight,
  hasAccess,
  open,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
} from './harness';
import { details, expectHeading, expectSpan, lane, titleEvent } from './timeline-harness';

async function search(page: Page, text: string): Promise<void> {
  await page.getByRole('searchbox', { name: /^Search/ }).fill(text);
  await page.keyboard.press('Enter');
}

viewerTest('a hitch keeps the settings, and each part of its path has details', async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  const frame = titleEvent("format = 'Frame %d' ORDER BY duration DESC");
  await open(page, demo());
  await page.getByLabel('Budget').fill('12 ms');
  await page.getByLabel('Budget').press('Enter');
  await table(page, 'Slowest frames').getByRole('link', { name: frame.name, exact: true }).click();
  await page.getByLabel('Kind of data').selectOption('Events');
  await details(page).getByRole('link', { name: 'its critical path' }).click();
  await settle(page);
  assert.equal(await stateField(page, 'frames.budget'), '12 ms');
  assert.equal(await stateField(page, 'range.kind'), 'events');

  const plot = await page.locator('.timeline-plot').boundingBox();
  const path = await lane(page, 'Critical Path').boundingBox();
  assert.ok(plot && path);
  const [stepY, causeY] = [path.y + 30, path.y + 48];
  const middle = plot.x + plot.width / 2;
  for (const [x, y] of [
    [middle - 100, stepY],
    [middle, causeY],
  ] as const) {
    await page.mouse.click(x, y);
    await settle(page);
    await expectHeading(page, /^(Wait|Running|Ready)/);
  }
  const cause = await stateField(page, 'selection');
  await page.mouse.dblclick(middle, causeY);
  await settle(page);
  assert.equal(await stateField(page, 'selection'), cause);
  await expectInSight(page.locator('.lane-name[aria-current=true] .lane-title'));
  await expectSpan(page, 'viewport', ({ from, to }) => to - from >= frame.duration);

  const [, first] = await tableRows(page, 'Causes');
  await table(page, 'Causes').locator('.table-row').nth(1).dblclick();
  const thread = first?.thread?.split(',')[0] ?? '';
  await expectInSight(page.locator('.lane-title', { hasText: thread }).last());
});

viewerTest("the Summary's links drop a range, and scroll to their lanes", async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  await page.setViewportSize({ width: 1024, height: 600 });
  await open(page, demo(), 'range=1_2');
  await page.getByRole('link', { name: /^The hottest function/ }).click();
  assert.ok((await tableRows(page, 'Sampled functions')).length > 0);
  assert.equal(await stateField(page, 'range'), null);

  const name = await page.locator('.lane-name.thread .abridged').first().textContent();
  const last = demo().row(`SELECT threads.name FROM threads JOIN processes USING (process_id)
                           WHERE is_title ORDER BY tid DESC`).name as string;
  assert.notEqual(name, last);
  await page.goBack();
  await table(page, 'Threads').getByRole('link', { name: last, exact: true }).click();
  await expectInSight(page.locator('.lane-title', { hasText: last }));
});

viewerTest('what is hidden stays hidden, until a search finds something there', async (page) => {
  await open(page, demo(), 'tab=timeline');
  await search(page, 'Find paths');
  await expectHeading(page, 'Find paths');
  const title = page.locator('.lane-name[aria-current=true] .lane-title');
  await expectInSight(title);
  assert.match(
    (await page.locator('.lane-name[aria-current=true]').getAttribute('aria-label')) ?? '',
    /server/,
  );

  await title.click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Hide' }).click();
  await page.reload();
  await settle(page);
  await page.getByRole('button', { name: 'Show 1 hidden lane' }).waitFor();
  assert.equal(await title.count(), 0);

  await page.getByRole('button', { name: /^Processes/ }).click();
  await page
    .getByRole('dialog')
    .getByRole('checkbox', { name: /^server/, checked: true })
    .click();
  await page.getByRole('button', { name: 'Apply' }).click();
  await details(page).getByText('Nothing is selected').waitFor();

  await settle(page);
  const label = await page.getByRole('button', { name: /^Pin / }).nth(1).getAttribute('aria-label');
  const pin = { name: label ?? '', exact: true };
  await page.getByRole('button', pin).press('Enter');
  await page.getByRole('button', { ...pin, pressed: true }).waitFor();
  assert.equal(await page.locator(':focus').getAttribute('aria-label'), label);

  const widthOf = async () => (await page.locator('.timeline-names').boundingBox())?.width ?? NaN;
  const before = await widthOf();
  await page.getByRole('separator', { name: 'Resize lane names' }).press('ArrowRight');
  await eventually(async () => assert.ok((await widthOf()) > before + 20));
});
