// Runs the installed product and drives its viewer in Chromium. Paths are relative to web/.
import assert from 'node:assert/strict';
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, parse, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium, firefox, type Browser, type Locator, type Page } from 'playwright-core';

export const ROOT = resolve('..');
export const PREFIX = resolve(ROOT, process.env.TICKSCOPE_PREFIX ?? 'build/install');
export const SCRATCH = mkdtempSync(join(tmpdir(), 'tickscope-viewer-'));

// The lists that the viewer saves are the tests' own, and not the user's.
process.env.XDG_CONFIG_HOME = SCRATCH;

const TOOL = join(PREFIX, 'bin/tickscope');
const PATIENCE_MS = Number(process.env.TICKSCOPE_PATIENCE_MS ?? 60_000);
const IN_FIREFOX = process.env.TICKSCOPE_BROWSER === 'firefox';
const SHOTS = process.env.TICKSCOPE_SHOTS;
const LATENCY_MS = Number(process.env.TICKSCOPE_LATENCY_MS ?? 0);
const DOWNLOADS = join(SCRATCH, 'downloads');
const DEMO_FRAMES = 200; // the first hitch is near frame 150

export type Values = Record<string, string | number | null>;

const servers: ChildProcess[] = [];
let browser: Promise<Browser> | undefined;
let demoCapture: Capture | undefined;
let oddCapture: Capture | undefined;
let access: string | undefined;

/** Runs `tickscope` to its end, and returns its stdout. */
export function tickscope(...args: string[]): string {
  return execFileSync(TOOL, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 });
}

/** Starts `tickscope view` with these arguments, and returns its URL. */
export async function serve(...args: string[]): Promise<string> {
  const server = spawn(TOOL, ['view', '--no-browser', '--port', '0', ...args]);
  servers.push(server);
  for await (const line of createInterface(server.stdout)) return line;
  throw new Error(`tickscope view ended: ${(await server.stderr.toArray()).join('')}`);
}

export class Capture {
  private served: Promise<string> | undefined;

  constructor(readonly path: string) {}

  /** The viewer of this capture, which may show the project's own source. */
  url(): Promise<string> {
    return (this.served ??= serve(this.path, '--source-dir', ROOT));
  }

  query<Row = Values>(sql: string): Row[] {
    return JSON.parse(tickscope('query', '--format', 'json', this.path, sql)) as Row[];
  }

  /** The first row of a query, which must have one. */
  row<Row = Values>(sql: string): Row {
    const [row] = this.query<Row>(sql);
    assert.ok(row, `no row for ${sql}`);
    return row;
  }

  report<Row = Values>(...args: string[]): Row[] {
    return JSON.parse(tickscope('report', this.path, ...args, '--format', 'json')) as Row[];
  }
}

/** record('name.tks', '--', program), always limited to the title's tree. */
export function record(name: string, ...args: string[]): Capture {
  tickscope('record', '--scope', 'tree', '-o', join(SCRATCH, name), ...args);
  return new Capture(join(SCRATCH, name));
}

/** Compiles SOURCE, from a folder of tests/programs, with the runtime, and returns the program. */
export function build(source: string, ...libraries: string[]): string {
  const program = join(SCRATCH, parse(source).name);
  const runtime = [`-I${PREFIX}/include`, `-L${PREFIX}/lib`, `-Wl,-rpath,${PREFIX}/lib`];
  const flags = ['-O2', '-g', '-pthread', '-D_GNU_SOURCE', '-DUSE_PIX', ...runtime, '-ltickscope'];
  const programs = join(ROOT, 'tests/programs');
  const paths = readdirSync(programs).map((folder) => join(programs, folder, source));
  execFileSync(source.endsWith('.cpp') ? 'g++' : 'gcc', [
    '-o',
    program,
    ...paths.filter((path) => existsSync(path)),
    ...flags,
    ...libraries,
  ]);
  return program;
}

/** The demo title, recorded once for all tests; or the capture that TICKSCOPE_DEMO names. */
export function demo(): Capture {
  const launcher = [`${PREFIX}/libexec/tickscope/demo/launcher`, '--frames', String(DEMO_FRAMES)];
  const given = process.env.TICKSCOPE_DEMO;
  return (demoCapture ??= given
    ? new Capture(given)
    : record('game.tks', '--title', 'game', '--stacks-for-all', '--', ...launcher));
}

/** tests/programs/events/odd_values.c, recorded once for all tests. */
export function oddValues(): Capture {
  return (oddCapture ??= record('odd-values.tks', '--', build('odd_values.c')));
}

/** Skips the test aloud, and returns false, unless the machine gives this much access. */
export function hasAccess(context: TestContext, level: 'perf' | 'bpf'): boolean {
  const machine = join(ROOT, 'tests/machine.py');
  access ??= execFileSync('python3', [machine], { encoding: 'utf8' }).trim();
  const enough = access === 'bpf' || access === level;
  if (!enough) context.skip(`needs ${level} access, and this user has ${access}; run as root`);
  return enough;
}

function startBrowser(): Promise<Browser> {
  const lookUp = `command -v ${IN_FIREFOX ? 'firefox' : 'chromium'}`;
  const executablePath = execFileSync('sh', ['-c', lookUp], { encoding: 'utf8' }).trim();
  return IN_FIREFOX
    ? firefox.launch({ executablePath, channel: 'moz-firefox', downloadsPath: DOWNLOADS })
    : chromium.launch({ executablePath });
}

/** Playwright's double click reaches Firefox as two single ones. This runs in the page. */
function joinClicks(): void {
  let last: MouseEvent | undefined;
  const join = (click: MouseEvent) => {
    const repeats =
      last?.x === click.x && last.y === click.y && click.timeStamp - last.timeStamp < 1000;
    last = repeats ? undefined : click;
    if (repeats) click.target?.dispatchEvent(new MouseEvent('dblclick', click));
  };
  addEventListener('click', join);
}

/** Counts the page's requests about a capture in `openRequestCount`, and holds each answer back by up
 * to `latencyMs`. The route "growth" is left out, since it is always open. This runs in the page. */
function watchRequests(latencyMs: number): void {
  const counts = Object.assign(window, { openRequestCount: 0 });
  const plainFetch = window.fetch.bind(window);
  window.fetch = async (url, init) => {
    const weight = Number(/^api\/(?!home|.*\/growth)/.test(url as string));
    counts.openRequestCount += weight;
    try {
      const response = await plainFetch(url, init);
      await response.clone().arrayBuffer();
      if (latencyMs) await new Promise((wake) => setTimeout(wake, latencyMs * Math.random()));
      return response;
    } finally {
      counts.openRequestCount -= weight;
    }
  };
}

/** Saves the page in both themes, if TICKSCOPE_SHOTS names a folder. */
async function photograph(page: Page, name: string): Promise<void> {
  for (const theme of SHOTS ? ['light', 'dark'] : []) {
    await sleep(200);
    await page.screenshot({ path: `${SHOTS}/${name.replace(/\W+/g, '-')}-${theme}.png` });
    await page
      .getByRole('button', { name: /^(Light|Dark) theme$/, includeHidden: true })
      .dispatchEvent('click');
  }
}

/** A test with a fresh page, which fails if the page throws or breaks its security policy. */
export function viewerTest(name: string, body: (page: Page, t: TestContext) => Promise<void>) {
  test(name, async (t) => {
    const context = await (
      await (browser ??= startBrowser())
    ).newContext({
      viewport: { width: 1366, height: 768 },
      reducedMotion: 'reduce',
      permissions: IN_FIREFOX ? [] : ['clipboard-read', 'clipboard-write'],
    });
    context.setDefaultTimeout(PATIENCE_MS);
    if (IN_FIREFOX) await context.addInitScript(joinClicks);
    await context.addInitScript(watchRequests, LATENCY_MS);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.stack ?? error.message));
    page.on('console', (message) => {
      if (message.text().includes('Content Security Policy')) faults.push(message.text());
    });
    try {
      await body(page, t);
    } catch (error) {
      t.diagnostic(`The page was at ${page.url().replace(/^[^#]*/, '')}`);
      throw error;
    } finally {
      for (const fault of faults) t.diagnostic(fault);
      // In Firefox a screenshot itself breaks the policy.
      page.removeAllListeners('pageerror');
      if (page.url() !== 'about:blank') await photograph(page, name);
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

/** Whether the page is drawn, and loads nothing for some frames: what has just loaded may ask for
 * more a frame later. This runs in the page. */
async function staysIdle(): Promise<boolean> {
  const IDLE_FRAME_COUNT = 3;
  for (let frame = 0; frame < IDLE_FRAME_COUNT; frame++) {
    // Preact runs effects in a timer after the frame.
    await new Promise((wake) => requestAnimationFrame(() => setTimeout(wake)));
    const isBusy =
      Reflect.get(window, 'openRequestCount') > 0 || document.querySelector('[aria-busy=true]');
    if (isBusy || !document.querySelector('.title-bar')) return false;
  }
  return true;
}

/** Waits until nothing on the page is loading. Mark your own loading with aria-busy. */
export function settle(page: Page): Promise<void> {
  return eventually(async () => assert.ok(await page.evaluate(staysIdle), 'it is still loading'));
}

/** open(page, demo(), 'tab=timeline&lanes=cores'): the last is the state, as in the URL. */
export async function open(page: Page, capture: Capture, state = ''): Promise<void> {
  await page.goto(`${await capture.url()}#${state}`);
  await settle(page);
}

/** Repeats the assertions until they pass, or patience runs out. */
export async function eventually(check: () => unknown): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
    try {
      return void (await check());
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until both ends of the element are on screen, with nothing over them. */
export async function expectInSight(target: Locator): Promise<void> {
  const isInSight = (element: Element) => {
    const { left, right, top, height } = element.getBoundingClientRect();
    return [left + 6, right - 6].every((x) =>
      element.contains(document.elementFromPoint(x, top + height / 2)),
    );
  };
  await eventually(async () => assert.ok(await target.evaluate(isInSight), 'it is out of sight'));
}

/** Clicks the button, and returns the path of the file that the browser then saves. */
export async function download(button: Locator): Promise<string> {
  rmSync(DOWNLOADS, { recursive: true, force: true });
  mkdirSync(DOWNLOADS);
  if (IN_FIREFOX) {
    // Playwright does not report Firefox's download of a blob.
    await button.click();
    await eventually(() => {
      const [name = '', part] = readdirSync(DOWNLOADS);
      assert.ok(name && !part && !name.endsWith('.part') && statSync(join(DOWNLOADS, name)).size);
    });
  } else {
    const [file] = await Promise.all([button.page().waitForEvent('download'), button.click()]);
    await file.saveAs(join(DOWNLOADS, file.suggestedFilename()));
  }
  return join(DOWNLOADS, ...readdirSync(DOWNLOADS));
}

/** The lines of code on screen that the table cuts short. */
export async function cutLines(page: Page, name: string): Promise<(string | null)[]> {
  await settle(page);
  return table(page, name)
    .locator('[data-key=text] .clip')
    .evaluateAll((all) =>
      all.filter((span) => span.scrollWidth > span.clientWidth).map((span) => span.textContent),
    );
}

/** The Table widget of that name. */
export function table(page: Page, name: string): Locator {
  return page.locator(`.table-scroller[aria-label=${JSON.stringify(name)}]`);
}

/** The rows that it has on screen once the page has settled, each as its texts by column key. */
export async function tableRows(page: Page, name: string): Promise<Record<string, string>[]> {
  const rows = table(page, name).locator('.table-row:not(.pending)');
  await rows.first().waitFor();
  await settle(page);
  return rows.evaluateAll((elements) =>
    elements.map((row) =>
      Object.fromEntries(
        [...row.querySelectorAll<HTMLElement>('[data-key]')].map((cell) => [
          cell.dataset.key ?? '',
          cell.textContent,
        ]),
      ),
    ),
  );
}

/** A field of the page's state. The page brings its URL up to date before it is unloaded. */
export async function stateField(page: Page, name: string): Promise<string | null> {
  const fragment = await page.evaluate(() => {
    dispatchEvent(new Event('beforeunload'));
    return location.hash.slice(1);
  });
  return new URLSearchParams(fragment).get(name);
}

/** Asserts that text such as "41.2 ms" is `ns`, to its last digit. */
export function assertDuration(text: string | undefined, ns: number): void {
  const units: Record<string, number> = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };
  const [, digits = '', fraction = '', unit = 'ns'] =
    /^(\d+\.?(\d*)) ?(\S+)?$/.exec(text ?? '') ?? [];
  const size = units[unit] ?? NaN;
  const error = Math.abs(parseFloat(digits) * size - ns);
  assert.ok(error <= (0.501 * size) / 10 ** fraction.length, `"${text}" is not ${ns} ns`);
}

export async function endAll(): Promise<void> {
  for (const server of servers) server.kill('SIGKILL');
  await (await browser)?.close();
  rmSync(SCRATCH, { recursive: true });
}
