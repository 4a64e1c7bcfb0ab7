// Home, with the viewer and the demo in a PID namespace of their own.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { TestContext } from 'node:test';
import type { Page } from 'playwright-core';
import * as harness from './harness';
import { Capture, eventually, settle, stateField, table, viewerTest } from './harness';

const NAMESPACE = ['--pid', '--fork', '--mount-proc', '--kill-child'];

interface Session {
  folder: string;
  /** The capture of the open tab, once it is another than before. */
  opened: () => Promise<Capture>;
}

/** `wrapper` is a command that runs the viewer. */
async function openHome(
  page: Page,
  t: TestContext,
  ...wrapper: string[]
): Promise<Session | undefined> {
  if (process.getuid?.() !== 0) return void t.skip('needs root for a PID namespace');
  if (!harness.hasAccess(t, 'bpf')) return undefined;
  const folder = mkdtempSync(join(harness.SCRATCH, 'home-'));
  const view = [`${harness.PREFIX}/bin/tickscope`, 'view', '--no-browser', '--port', '0'];
  const server = spawn(
    'unshare',
    [...NAMESPACE, 'sh', '-c', '"$@"; :', 'sh', ...wrapper, ...view],
    {
      cwd: folder,
      stdio: ['ignore', 'pipe', 'ignore'],
    },
  );
  t.after(() => server.kill('SIGKILL'));
  for await (const url of createInterface(server.stdout)) {
    await page.goto(url);
    break;
  }

  await page.getByText('Launch Process').waitFor();
  assert.deepEqual(await page.getByRole('tab').allTextContents(), ['Home']);

  const seen = new Set(['Home']);
  const tab = page.getByRole('tablist', { name: 'Captures' }).getByRole('tab', { selected: true });
  const opened = async () => {
    await eventually(async () => {
      const troubles = await page.locator('.trouble').allInnerTexts();
      assert.ok(!seen.has(await tab.innerText()), `no capture has opened ${troubles.join()}`);
    });
    const name = await tab.innerText();
    seen.add(name);
    await settle(page);
    return new Capture(join(folder, name));
  };
  return { folder, opened };
}

async function launchDemo(page: Page, t: TestContext): Promise<Session | undefined> {
  const session = await openHome(page, t);
  if (!session) return undefined;
  await page.getByLabel('Program').fill(`${harness.PREFIX}/libexec/tickscope/demo/launcher`);
  await page.getByLabel('Arguments').fill('--frames "1000000"');
  await page.getByLabel('Title', { exact: true }).fill('game');
  await page.getByRole('button', { name: 'Launch' }).click();
  await page.getByText('is running').waitFor();
  return session;
}

function fact(capture: Capture, key: string): string {
  return String(capture.row(`SELECT value FROM metadata WHERE key = '${key}'`).value);
}

function titlePid(capture: Capture): unknown {
  return capture.row('SELECT pid FROM processes WHERE is_title').pid;
}

async function goHome(page: Page): Promise<void> {
  await page.getByRole('tab', { name: 'Home' }).click();
}

async function press(page: Page, name: string | RegExp): Promise<void> {
  await page.getByRole('button', { name, exact: true }).click();
}

/** From a quarter of the element's width to three quarters. */
async function dragAcrossMiddle(page: Page, selector: string): Promise<void> {
  const box = await page.locator(selector).boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + box.width * 0.25, box.y + 100);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.75, box.y + 100, { steps: 3 });
  await page.mouse.up();
}

async function takeContinuousAndOpenPart(page: Page, { opened }: Session): Promise<Capture> {
  await page.getByRole('radio', { name: 'Continuous' }).click();
  await page.getByText(/^tickscope record --pid \d+ --title game$/).waitFor();
  await press(page, 'Start recording');
  await press(page, 'Watch live');
  await page.locator('.live-bar').waitFor();
  await page.getByText(/Recording for ([3-9]|\d\d) s/).waitFor();
  await press(page, 'Stop');
  await page.locator('.live-bar').waitFor({ state: 'detached' });
  await page.getByRole('timer').waitFor({ state: 'detached' });
  await settle(page);
  assert.equal(await page.getByText('The file is unfinished').count(), 0);
  await goHome(page);
  await page.getByLabel('CPU', { exact: true }).waitFor();

  // After 30 s the graphs slide along, but not while a range is selected in them.
  await dragAcrossMiddle(page, '.monitor-plot');
  await page.getByRole('button', { name: 'Follow' }).waitFor();
  await dragAcrossMiddle(page, '.captured');
  await press(page, /^Open these/);
  const capture = await opened();
  const length = Number(fact(capture, 'end')) - Number(fact(capture, 'start'));
  await eventually(async () => {
    const [from = NaN, to = NaN] = (await stateField(page, 'range'))?.split('_').map(Number) ?? [];
    assert.ok(Math.abs(from / length - 0.25) < 0.05 && Math.abs(to / length - 0.75) < 0.05);
  });
  return capture;
}

async function chooseFromMenu(page: Page, name: string, row: string, item: string): Promise<void> {
  await table(page, name).getByText(row).first().click({ button: 'right' });
  await page.getByRole('menuitem', { name: item }).click();
}

viewerTest('all four kinds of capture are taken of one running title', async (page, t) => {
  const session = await launchDemo(page, t);
  if (!session) return;
  for (const graph of ['Frame time', 'CPU', 'Cores', 'Memory', 'I/O']) {
    await page.getByLabel(graph, { exact: true }).getByText(/^\d/).first().waitFor();
  }
  const first = await takeContinuousAndOpenPart(page, session);
  assert.equal(first.row('SELECT count(*) AS calls FROM calls').calls, 0);

  const sample = first.row(`SELECT thread_id, time FROM samples JOIN stack_frames USING (stack_id)
                            WHERE function = 'physics_step' AND NOT inlined`);
  const time = Number(sample.time) - Number(fact(first, 'start'));
  await page.evaluate(
    (selection) => (location.hash = `tab=timeline&selection=${selection}`),
    `sample_${sample.thread_id}_${time}_0_0`,
  );
  await page.getByLabel('Tracked: physics_step').click();
  await page.getByRole('checkbox', { name: 'Tracked: physics_step', checked: true }).waitFor();
  await goHome(page);
  await page.getByRole('radio', { name: 'Immediate' }).click();
  await page.getByLabel('Duration').fill('1s');
  await press(page, 'Capture');
  const tracked = await session.opened();
  assert.deepEqual(tracked.query('SELECT DISTINCT function FROM calls'), [
    { function: 'physics_step' },
  ]);

  await goHome(page);
  await page.getByRole('tab', { name: 'Function Summary' }).click();
  await page.getByLabel('Duration').fill('1s');
  await page.getByLabel('Counters').fill('page-faults');
  await page.getByLabel('Counters').blur();
  await press(page, 'Capture');
  const summary = await session.opened();
  await page.getByRole('tab', { name: 'Callgraph' }).click();
  await page.getByRole('radio', { name: 'Functions' }).click();
  await page.getByPlaceholder('Filter').first().fill('physics_step');
  await chooseFromMenu(page, 'Hooked functions', 'physics_step', 'Take a callgraph capture');
  const callgraph = await session.opened();
  assert.equal(fact(callgraph, 'counters'), 'page-faults');
  callgraph.row("SELECT * FROM calls WHERE function = 'physics_step'");

  await page.getByRole('tab', { name: 'Callgraph' }).click();
  await chooseFromMenu(page, 'Callgraph', 'physics_step', 'Take an instruction trace');
  const trace = await session.opened();
  assert.equal(trace.row('SELECT function FROM instructions LIMIT 1').function, 'physics_step');

  const all = [first, tracked, summary, callgraph, trace];
  assert.deepEqual(
    all.map((capture) => [fact(capture, 'type'), titlePid(capture)]),
    ['timing', 'timing', 'summary', 'callgraph', 'instructions'].map((type) => [
      type,
      titlePid(first),
    ]),
  );
  await goHome(page);
  await page.getByText('is running').waitFor();
});

viewerTest('the flight recorder catches the demo’s hitch', async (page, t) => {
  const session = await launchDemo(page, t);
  if (!session) return;
  await page.getByRole('radio', { name: 'Flight recorder' }).click();
  await page.getByLabel('Keep the last').fill('2s');
  await page.getByLabel('Trigger').fill('Frame *>25ms');
  await page.getByLabel('Re-arm, times').fill('1000');
  await press(page, 'Arm the flight recorder');

  // On a busy machine other frames are slow too. The demo's own hitch comes with an autosave.
  const saves = page.locator('.taken p');
  const hasAutosave = (name: string) =>
    new Capture(join(session.folder, name)).query(`
      SELECT 1 FROM events frame, events save WHERE frame.format = 'Frame %d'
      AND frame.duration > 25e6 AND save.name LIKE 'Autosave%'
      AND frame.start < save.start + save.duration AND save.start < frame.start + frame.duration`)
      .length > 0;
  let name = '';
  await eventually(async () => {
    name = (await saves.getByRole('button').allTextContents()).find(hasAutosave) ?? '';
    assert.ok(name);
  });
  await press(page, 'Stop');
  await page.getByRole('timer').waitFor({ state: 'detached' });

  const save = saves.filter({ has: page.getByTitle(name, { exact: true }) });
  const [, frame, took] = /(Frame \d+) took (.*)/.exec(await save.innerText()) ?? [];
  await save.getByRole('button').click();
  const capture = await session.opened();
  const { duration } = capture.row(`SELECT duration FROM events WHERE name = '${frame}'`);
  harness.assertDuration(took, Number(duration));
  assert.ok(Number(duration) > 25e6);
});

viewerTest(
  'one title is launched, and Home says what keeps a capture from starting',
  async (page, t) => {
    const session = await openHome(page, t);
    if (!session) return;
    const program = harness.build('asks_for_summaries.c');
    const lists = join(harness.SCRATCH, 'tickscope/lists/asks_for_summaries');
    mkdirSync(lists, { recursive: true });
    writeFileSync(join(lists, 'tracked.txt'), 'rest\n');
    const other = await page.context().newPage();
    await other.goto(page.url());
    await other.getByText('Launch Process').waitFor();
    await page.getByLabel('Program').fill(program);
    await page.getByRole('button', { name: 'Launch' }).dblclick();
    await other.getByText('is running').waitFor();
    const again = await other.evaluate(async () =>
      (await fetch('api/home/launch?program=true', { method: 'POST' })).text(),
    );
    assert.match(again, /asks_for_summaries is running/);
    assert.equal(readdirSync(session.folder).filter((name) => name.endsWith('.log')).length, 1);
    await other.close();

    await page.getByRole('tab', { name: 'Function Summary' }).click();
    await page.getByLabel('Exclusion list').uncheck();
    await page.getByLabel('What to capture').selectOption('Next call to PIXBeginCapture');
    await press(page, 'Capture');
    assert.deepEqual(
      (await session.opened()).query(
        "SELECT sum(calls) AS calls FROM function_stats WHERE function = 'rest'",
      ),
      [{ calls: 1 }],
    );

    // A linker replaces the file of a running program.
    rmSync(program);
    await goHome(page);
    await page.getByRole('tab', { name: 'Timing' }).click();
    await page.getByLabel('Duration').fill('soon');
    await press(page, 'Capture');
    await page.getByRole('alert').getByText('“Duration”: "soon"').waitFor();
    await page.getByRole('radio', { name: 'Flight recorder' }).click();
    await page.getByLabel('Trigger').fill('Frame>20ms');
    await page.getByText(/--trigger .* --saved-lists/).waitFor();
    await page.getByLabel('Tracked functions').uncheck();
    await page.setViewportSize({ width: 1024, height: 720 });
    await press(page, 'Arm the flight recorder');
    await page.getByText(/nothing matches the trigger yet.*"Frame %d"/).waitFor();
    await harness.expectInSight(page.getByRole('timer'));
  },
);

viewerTest('without privileges Home marks what cannot work, and a wrong Title', async (page, t) => {
  if (!(await openHome(page, t, 'setpriv', '--bounding-set=-all'))) return;
  await page.getByLabel('Program').fill('sleep');
  await page.getByLabel('Arguments').fill('1000');
  await page.getByLabel('Title', { exact: true }).fill('slep');
  await press(page, 'Launch');
  await page.getByText(/Nothing of that name runs yet.*sleep/).waitFor();
  await page.getByRole('checkbox', { name: 'File I/O', disabled: true }).waitFor();
  assert.ok(await page.getByLabel('Memory allocations').isEnabled());
  await page.getByText('How to get privileges').click();
  await page.getByText(/BPF needs|--elevate/).waitFor();
  await press(page, 'End the process');
  await page.getByText('has exited').waitFor();
  assert.doesNotMatch(await page.locator('nav.toolbar').innerText(), /^0$/m);
});
