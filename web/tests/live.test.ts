// Watching a capture while it is recorded.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { build, Capture, eventually, PREFIX, SCRATCH, stateField, viewerTest } from './harness';
import { expectHeading, expectSpan, lane } from './timeline-harness';

async function liveSeconds(page: Page): Promise<number> {
  return parseFloat(await page.locator('.live-length').innerText());
}

async function awaitGrowth(page: Page): Promise<void> {
  const before = await liveSeconds(page);
  await eventually(async () => assert.ok((await liveSeconds(page)) > before));
}

viewerTest('the timeline follows a recording, and has all of it afterwards', async (page, t) => {
  const capture = new Capture(join(SCRATCH, 'growing.tks'));
  const words = [
    'record',
    '--scope',
    'tree',
    '-o',
    capture.path,
    '--',
    build('hitches_on_demand.c'),
  ];
  const recorder = spawn(`${PREFIX}/bin/tickscope`, words, { stdio: ['pipe', 'pipe', 'ignore'] });
  t.after(() => recorder.stdin.end());
  await eventually(() => assert.ok(statSync(capture.path).size > 0));
  await page.emulateMedia({ reducedMotion: 'no-preference' });
  await page.goto(await capture.url());
  await page
    .getByText('A frame that takes over twice as long')
    .or(page.locator('.hitch-list'))
    .waitFor();
  assert.equal(await page.locator('.banner').count(), 0);

  // A hitch and a thread that come after the page has opened.
  recorder.stdin.write('!');
  const name = `Frame ${String(await once(recorder.stdout, 'data')).trim()}`;
  const hitch = page.locator('.hitch-list button', { has: page.getByText(name, { exact: true }) });
  assert.match(await hitch.innerText(), /planted.*hitch|ready/i);
  await lane(page, 'latecomer').waitFor();

  // Paused, the viewport stays while the capture grows.
  await hitch.click();
  await expectHeading(page, name);
  const viewport = await stateField(page, 'viewport');
  await awaitGrowth(page);
  assert.equal(await stateField(page, 'viewport'), viewport);
  assert.equal(await hitch.count(), 1);

  // Followed, the viewport is the last second. A click stops it there.
  await page.getByRole('radio', { name: '1 s' }).click();
  const reached = await liveSeconds(page);
  await awaitGrowth(page);
  await page.locator('.timeline-plot').click({ position: { x: 300, y: 10 } });
  await expectSpan(
    page,
    'viewport',
    ({ from, to }) => Math.abs(to - from - 1e9) < 2 && to > (reached - 0.06) * 1e9,
  );

  await page.getByRole('button', { name: 'Follow' }).click();
  recorder.stdin.end();
  await once(recorder, 'exit');
  await page.locator('.live-bar').waitFor({ state: 'detached' });
  await hitch.waitFor();
  assert.equal(await page.locator('.banner').count(), 0);
  await page.getByRole('application', { name: 'Timeline' }).press('0');
  const { length } = capture.row(
    "SELECT value - capture_start() AS length FROM metadata WHERE key = 'end'",
  );
  await expectSpan(page, 'viewport', ({ from, to }) => from === 0 && to >= Number(length));
});
