// No test: it measures the page while it follows a recording of the demo, for bench/live.py.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { Capture, eventually, PREFIX, SCRATCH, viewerTest } from './harness';

const WATCH_MS = 1000 * Number(process.env.TICKSCOPE_WATCH_S ?? 15);
const FOLLOWED_MS = 5000;

/** Counts the screen's frames, and notes in each how far its right edge lies behind the present.
 * `originMs` is the capture's start, as Date.now() counts. */
function watch(page: Page, lengthMs: number, originMs: number) {
  return page.evaluate(
    async (given) => {
      const behindMs = [];
      const first = await new Promise(requestAnimationFrame);
      let now = first;
      for (; now - first < given.lengthMs; now = await new Promise(requestAnimationFrame)) {
        const canvas = document.querySelector('.timeline-plot canvas');
        const reachedMs =
          1000 * parseFloat(document.querySelector('.live-length')?.textContent ?? '');
        const offset = canvas
          ? new DOMMatrix(getComputedStyle(canvas).transform).e / canvas.clientWidth
          : 0;
        behindMs.push(Date.now() - given.originMs - reachedMs + offset * given.followedMs);
      }
      return {
        fps: (1000 * behindMs.length) / (now - first),
        behindMs: behindMs.sort((a, b) => a - b),
      };
    },
    { lengthMs, originMs, followedMs: FOLLOWED_MS },
  );
}

async function meterOf(page: Page) {
  const own = await page.context().newCDPSession(page);
  const whole = await page.context().browser()?.newBrowserCDPSession();
  assert.ok(whole);
  await own.send('Performance.enable', { timeDomain: 'threadTicks' });
  return async () => {
    const { metrics } = await own.send('Performance.getMetrics');
    const { processInfo } = await whole.send('SystemInfo.getProcessInfo');
    await own.send('HeapProfiler.collectGarbage');
    return {
      pageMs: 1000 * (metrics.find(({ name }) => name === 'TaskDuration')?.value ?? NaN),
      browserMs: 1000 * processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0),
      heapMb: (await own.send('Runtime.getHeapUsage')).usedSize / 1e6,
    };
  };
}

viewerTest('speed', async (page) => {
  const capture = new Capture(join(SCRATCH, 'growing.tks'));
  const demo = [`${PREFIX}/libexec/tickscope/demo/launcher`, '--frames', '10000000'];
  const words = ['record', '--scope', 'tree', '--title', 'game', '-o', capture.path, '--', ...demo];
  // The demo and the recorder are a group of their own, which one signal ends.
  const recorder = spawn(`${PREFIX}/bin/tickscope`, words, { stdio: 'ignore', detached: true });
  try {
    await eventually(() => assert.ok(statSync(capture.path).size > 0));
    const idle = await watch(page, 2000, 0);
    await page.emulateMedia({ reducedMotion: 'no-preference' });
    await page.goto(await capture.url());
    await sleep(FOLLOWED_MS);
    const { start } = capture.row('SELECT capture_start() AS start');
    const originMs = Date.now() - (Number(process.hrtime.bigint()) - Number(start)) / 1e6;

    const read = await meterOf(page);
    const before = await read();
    await sleep(WATCH_MS);
    const after = await read();
    const { fps, behindMs } = await watch(page, WATCH_MS / 2, originMs);
    console.log(
      JSON.stringify({
        median_behind_ms: behindMs[behindMs.length >> 1],
        most_behind_ms: behindMs.at(-1),
        idle_fps: idle.fps,
        following_fps: fps,
        page_percent: (100 * (after.pageMs - before.pageMs)) / WATCH_MS,
        browser_percent: (100 * (after.browserMs - before.browserMs)) / WATCH_MS,
        heap_growth_mb: after.heapMb - before.heapMb,
      }),
    );
  } finally {
    if (recorder.pid) process.kill(-recorder.pid, 'SIGINT');
    await once(recorder, 'exit');
  }
});
