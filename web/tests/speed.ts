// No test: it measures the viewer on the capture in TICKSCOPE_DEMO, for bench/viewer.py.
import type { Page } from 'playwright-core';
import { demo, serve, settle, viewerTest } from './harness';

const ROUNDS = 3;
const PAN_MS = 2000;

/** From starting the server until the elements that `ready` selects are there and have loaded. */
async function openingMs(page: Page, state: string, ready: string): Promise<number> {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    await page.goto('about:blank');
    const before = performance.now();
    await page.goto(`${await serve(demo().path)}#${state}`, { waitUntil: 'commit' });
    await page.evaluate(async (selector) => {
      while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    }, ready);
    times.push(performance.now() - before);
    await settle(page);
  }
  return Math.min(...times);
}

function framesPerSecond(page: Page): Promise<number> {
  return page.evaluate(async (lengthMs) => {
    const first = await new Promise(requestAnimationFrame);
    let [now, count] = [first, 0];
    for (; now - first < lengthMs; count++) now = await new Promise(requestAnimationFrame);
    return (1000 * count) / (now - first);
  }, PAN_MS);
}

viewerTest('speed', async (page) => {
  const summary_ms = await openingMs(page, '', '.summary:has(.findings li):has(canvas)');
  const drawn = '.timeline:has(canvas[aria-busy=false]):not(:has([aria-busy=true]))';
  const timeline_ms = await openingMs(page, 'tab=timeline', drawn);
  const idle_fps = await framesPerSecond(page);

  // A window of some thirty frames, in which every lane is full.
  await page.evaluate(() => (location.hash = 'tab=timeline&viewport=0_500000000'));
  await settle(page);
  await page.keyboard.down('d');
  const panning_fps = await framesPerSecond(page);
  await page.keyboard.up('d');
  console.log(JSON.stringify({ summary_ms, timeline_ms, idle_fps, panning_fps }));
});
