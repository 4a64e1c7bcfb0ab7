// The Summary tab, and the frame around all tabs.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import {
  assertDuration,
  Capture,
  demo,
  eventually,
  hasAccess,
  open,
  SCRATCH,
  serve,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
} from './harness';

interface Frame {
  name: string;
  duration: number;
  event_id: number;
}

function slowestFrames(): Frame[] {
  return demo().query<Frame>(
    "SELECT name, duration, event_id FROM events WHERE format LIKE 'Frame %' ORDER BY duration DESC LIMIT 5",
  );
}

async function expectOnTimeline(page: Page, frame: Frame | undefined): Promise<void> {
  await page.getByRole('tabpanel', { name: 'Timeline' }).waitFor();
  assert.match(
    (await stateField(page, 'selection')) ?? '',
    new RegExp(`^event_.*_${frame?.duration}_${frame?.event_id}$`),
  );
}

async function goBackToSummary(page: Page): Promise<void> {
  await page.goBack();
  await page.getByRole('tabpanel', { name: 'Summary' }).waitFor();
  await settle(page);
}

viewerTest(
  'the list, the findings and the graph lead to the slowest frame, and Back returns',
  async (page) => {
    const frames = slowestFrames();
    const name = frames[0]?.name ?? '';
    await open(page, demo());
    const shown = await tableRows(page, 'Slowest frames');
    frames.forEach((frame, index) => {
      assert.equal(shown[index]?.name, frame.name);
      assertDuration(shown[index]?.duration, frame.duration);
    });

    await table(page, 'Slowest frames').getByRole('link', { name, exact: true }).click();
    await expectOnTimeline(page, frames[0]);
    await goBackToSummary(page);
    assert.equal(await stateField(page, 'selection'), null);

    await page
      .getByRole('region', { name: 'Where to look first' })
      .getByRole('link', { name })
      .first()
      .click();
    await expectOnTimeline(page, frames[0]);
    await goBackToSummary(page);

    const graph = page.getByLabel('Graph of frame times');
    await graph.press('ArrowUp');
    await graph.getByRole('status').getByText(name).waitFor();
    const mark = await graph.locator('.graph-mark').boundingBox();
    assert.ok(mark);
    await page.mouse.click(mark.x + mark.width / 2, mark.y + 20);
    await expectOnTimeline(page, frames[0]);
  },
);

viewerTest('the keyboard alone moves through tabs, tables and dialogs', async (page) => {
  const frames = slowestFrames();
  await open(page, demo());
  const list = await table(page, 'Slowest frames').elementHandle();
  await eventually(async () => {
    await page.keyboard.press('Tab');
    assert.ok(await list?.evaluate((element) => element === document.activeElement));
  });
  for (const key of ['ArrowDown', 'ArrowDown', 'Control+c']) await page.keyboard.press(key);
  await eventually(async () => {
    const copied = await page.evaluate(() => navigator.clipboard.readText());
    assert.equal(copied.split('\t')[0], frames[1]?.name);
  });
  await page.keyboard.press('Shift+F10');
  await page.getByRole('menuitem', { name: 'Show on the timeline' }).waitFor();
  await page.keyboard.press('Enter');
  await expectOnTimeline(page, frames[1]);

  await page.keyboard.press('?');
  await page.getByRole('dialog', { name: 'Keys' }).getByText('Go to Metrics').waitFor();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.keyboard.press('3');
  await page.getByRole('tabpanel', { name: 'Metrics' }).waitFor();
  await page.reload();
  await page.getByRole('tabpanel', { name: 'Metrics' }).waitFor();
});

viewerTest('adding both servers shows two AP1 threads that can be told apart', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  const pids = demo()
    .query<{ pid: number }>("SELECT pid FROM threads WHERE name = 'AP1'")
    .map(({ pid }) => pid);
  assert.equal(pids.length, 2);
  const listedAp1 = async () =>
    (await tableRows(page, 'Threads'))
      .map((row) => row.thread)
      .filter((name) => name?.startsWith('AP1'));
  await open(page, demo());
  assert.deepEqual(await listedAp1(), []);

  await page.keyboard.press('p');
  const dialog = page.getByRole('dialog', { name: 'Manage Visible Processes' });
  assert.ok(await dialog.getByRole('checkbox', { name: /^game \(/ }).isDisabled());
  await dialog.getByRole('searchbox').fill('server (');
  await dialog.getByText('2 rows').waitFor();
  await dialog.getByRole('checkbox', { name: `server (${pids[0]})` }).check();
  await dialog.getByRole('button', { name: 'Add all listed' }).click();
  await dialog.getByRole('button', { name: 'Apply' }).click();
  await eventually(async () =>
    assert.deepEqual((await listedAp1()).sort(), pids.map((pid) => `AP1, server (${pid})`).sort()),
  );

  await goBackToSummary(page);
  assert.deepEqual(await listedAp1(), []);
});

viewerTest('cut captures open as far as they can, each in its own tab', async (page) => {
  const whole = readFileSync(demo().path);
  const [most, header] = [join(SCRATCH, 'most.tks'), join(SCRATCH, 'header.tks')];
  writeFileSync(most, whole.subarray(0, Math.floor(whole.length * 0.8)));
  writeFileSync(header, whole.subarray(0, 40));
  await page.goto(await serve(most, header));
  await page.locator('.banner').getByText('The file is').waitFor();
  const { name } = new Capture(most).row(
    "SELECT name FROM events WHERE format LIKE 'Frame %' ORDER BY duration DESC",
  );
  assert.equal((await tableRows(page, 'Slowest frames'))[0]?.name, name);

  await page.getByRole('tab', { name: 'header.tks' }).click();
  await page.getByText('No frames', { exact: true }).waitFor();
  for (const tab of ['Summary', 'Timeline', 'Metrics']) {
    await page.getByRole('tab', { name: tab, exact: true }).first().click();
    await settle(page);
    assert.deepEqual(await page.getByRole('alert').allTextContents(), []);
  }
  await page.getByText('No metrics').waitFor();
});
