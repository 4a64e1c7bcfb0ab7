// Hitches, the critical path, the Compare tab and files of budgets, on imported traces.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  assertDuration,
  Capture,
  demo,
  download,
  eventually,
  expectInSight,
  hasAccess,
  open,
  SCRATCH,
  serve,
  settle,
  stateField,
  table,
  tableRows,
  tickscope,
  viewerTest,
} from './harness';
import { expectSpan } from './timeline-harness';

function imported(name: string, events: readonly object[]): Capture {
  const path = join(SCRATCH, name);
  writeFileSync(`${path}.json`, JSON.stringify(events));
  tickscope('import', `${path}.json`, '-o', path);
  return new Capture(path);
}

/** Forty frames, each of Physics and then 3 ms of Draw. */
function frames(name: string, physicsMs: (frame: number) => number): Capture {
  let now = 0;
  const events = Array.from({ length: 40 }, (_, frame) => {
    const [ts, dur] = [now, 1000 * physicsMs(frame)];
    now += dur + 3000;
    return [
      { ph: 'X', name: `Frame ${frame}`, ts, dur: dur + 3000 },
      { ph: 'X', name: 'Physics', ts, dur },
      { ph: 'X', name: 'Draw', ts: ts + dur, dur: 3000 },
    ];
  });
  return imported(name, events.flat());
}

const hitching = () => frames('hitch.tks', (frame) => ({ 7: 50, 20: 30 })[frame] ?? 5);

viewerTest('a hitch in the Summary leads to its critical path', async (page) => {
  await open(page, hitching());
  const hitches = await tableRows(page, 'Hitches');
  assert.deepEqual(
    hitches.map(({ name, cause }) => `${name}: ${cause}`),
    ['Frame 7: in Physics', 'Frame 20: in Physics'],
  );
  await page.getByRole('region', { name: 'Hitches' }).getByText('Frame 20').click();
  await page.getByRole('tab', { name: 'Critical Path' }).click();
  await settle(page);
  assert.deepEqual(
    (await tableRows(page, 'Causes')).map((row) => [row.what, row.duration, row.typical]),
    [
      ['Frame 20', '33.0 ms', '8.00 ms'],
      ['in Physics', '30.0 ms', '5.00 ms'],
      ['in Draw', '3.00 ms', '3.00 ms'],
    ],
  );
  const lane = await page.getByRole('group', { name: 'Critical Path' }).boundingBox();
  assert.ok(lane);
  await page.mouse.move(lane.x + lane.width + 300, lane.y + 30);
  await eventually(async () =>
    assert.match(await page.locator('.tooltip').innerText(), /in Physics\s+30.0 ms/),
  );
  await page.getByRole('button', { name: 'Slowest frame' }).click();
  assert.equal((await tableRows(page, 'Causes'))[0]?.what, 'Frame 7');
  await expectSpan(page, 'viewport', ({ from, to }) => from < 56e6 && to > 109e6 && to < 150e6);
});

viewerTest('a click on a frame unfolds its flame chart, over its samples', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  const frame = demo().row(
    "SELECT name, start - capture_start() AS start, duration FROM events WHERE format LIKE 'Frame %' ORDER BY duration DESC",
  );
  await open(page, demo());
  await table(page, 'Slowest frames')
    .getByRole('link', { name: String(frame.name), exact: true })
    .click();
  await page.getByRole('button', { name: 'Flame chart of Main', pressed: true }).waitFor();
  await page.getByRole('group', { name: 'Critical Path' }).waitFor();
  await table(page, 'Sampled functions').waitFor();
  const end = Number(frame.start) + Number(frame.duration);
  assert.equal(await stateField(page, 'range'), `${frame.start}_${end}`);
});

viewerTest('Compare sets captures, ranges and frames against each other', async (page) => {
  const [before, after] = [frames('a.tks', () => 5), frames('b.tks', (n) => (n < 30 ? 6 : 20))];
  const physicsIs = (...expected: string[]) =>
    eventually(async () => {
      const row = (await tableRows(page, 'Compared events')).find(({ name }) => name === 'Physics');
      assert.deepEqual([row?.left, row?.right, row?.change, row?.right_count], expected);
    });
  await page.goto(`${await serve(before.path, after.path)}#tab=compare`);
  await physicsIs('5.00 ms', '6.00 ms', '+20.0%', '40');
  await page.getByLabel('Right range').fill('270ms..');
  await page.getByLabel('Right range').press('Enter');
  await physicsIs('5.00 ms', '20.0 ms', '+300.0%', '10');
  await page.getByRole('radio', { name: 'Frames over budget' }).click();
  await page.getByText('nothing to compare').waitFor();
  await page.getByLabel('In capture').selectOption('b.tks');
  await physicsIs('6.00 ms', '20.0 ms', '+233.3%', '10');
});

viewerTest('Metrics opens and saves the file that check reads', async (page) => {
  const capture = hitching();
  await open(page, capture, 'tab=metrics');
  const choose = (text: string) =>
    page
      .getByLabel('File of budgets')
      .setInputFiles({ name: 'b.txt', mimeType: 'text/plain', buffer: Buffer.from(text) });
  await choose('Frame *<soon');
  await page.getByText('line 1').waitFor();
  await choose('\ufeff# limits\r\nFrame *<16ms\r\nPhysics < 6 ms median\r\n');
  const verdicts = async () => (await tableRows(page, 'Budgets')).map(({ ok }) => ok);
  assert.deepEqual(await verdicts(), ['broken', 'kept']);
  const field = page.getByRole('region', { name: 'Frame *' }).getByLabel('Budget');
  await field.fill('60');
  await field.press('Enter');
  await eventually(async () => assert.deepEqual(await verdicts(), ['kept', 'kept']));

  const saved = await download(page.getByRole('button', { name: 'Save budgets' }));
  assert.equal(readFileSync(saved, 'utf8'), 'Frame * < 60 ms max\nPhysics < 6 ms median\n');
  tickscope('check', capture.path, '--budgets', saved);
});

viewerTest('the differential flame graph gives each function both sides', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  const rows = JSON.parse(
    tickscope(
      'compare',
      `${demo().path}@..1s`,
      `${demo().path}@0.5s..`,
      '--show=stacks',
      '--format=json',
    ),
  ) as { name: string; left: number; right: number }[];
  await open(
    page,
    demo(),
    'tab=compare&compare.mode=runs&compare.show=stacks&compare.left=0@..1s&compare.right=0@0.5s..',
  );
  await page.getByRole('application', { name: 'Flame graph of Comparison' }).focus();
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('ArrowDown');
  await eventually(async () => {
    const said = (await page.locator('.flame-graph .spoken').textContent()) ?? '';
    const [, name, left, right] = /^(\S+) (.*) → (\S+ \S+)/.exec(said) ?? [];
    assert.equal(name, 'game');
    assertDuration(left, rows[0]?.left ?? NaN);
    assertDuration(right, rows[0]?.right ?? NaN);
  });
});

viewerTest('a filter and the search reach the end of a long capture', async (page) => {
  const events = Array.from({ length: 21_000 }, (_, n) => ({
    ph: 'X',
    name: `Frame ${n}`,
    ts: 10 * n,
    dur: 9,
  }));
  const capture = imported('long.tks', [
    ...events,
    { ph: 'X', name: 'Écran', ts: 300_000, dur: 9 },
    { ph: 'i', name: 'Saved', ts: 300_004, args: { slot: 3 } },
  ]);
  await open(page, capture, 'tab=timeline&range.tab=list&list.kind=cpu-order');
  await page.getByPlaceholder('Filter').fill('Frame 20999');
  await table(page, 'CPU Order').getByText('Frame 20999').waitFor();
  await page.getByRole('searchbox', { name: /^Search/ }).fill('écran');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Écran' }).waitFor();
  await page.getByRole('searchbox', { name: /^Search/ }).fill('saved');
  await page.keyboard.press('Enter');
  assert.match(await page.getByRole('region', { name: 'Arguments' }).innerText(), /slot\s+3/);
});

viewerTest('budgets keep their measure and their process', async (page) => {
  const capture = imported(
    'two.tks',
    ['game', 'server'].flatMap((name, place) => [
      { ph: 'M', name: 'process_name', pid: place + 1, args: { name } },
      ...['Send', 'Pack', 'Zip', 'Sum'].map((name, depth) => ({
        ph: 'X',
        name,
        pid: place + 1,
        ts: depth * 100,
        dur: 5000 * (place + 1) - depth * 1000,
      })),
    ]),
  );
  await open(page, capture, 'tab=metrics');
  const text = 'Send <= 2 ms of self in game max\nSend <= 8 ms in server max\n';
  await page
    .getByLabel('File of budgets')
    .setInputFiles({ name: 'b.txt', mimeType: 'text/plain', buffer: Buffer.from(text) });
  assert.deepEqual(
    (await tableRows(page, 'Budgets')).map(({ ok, measured }) => `${ok} ${measured}`),
    ['kept 1.00 ms', 'broken 10.0 ms'],
  );
  const cards = page.getByRole('region', { name: 'Send' });
  assert.equal(await cards.first().getByLabel('Measure').inputValue(), 'self');

  await table(page, 'Metrics').getByLabel('Zip').last().check();
  const added = page.getByRole('region', { name: 'Zip' });
  await expectInSight(added.getByLabel('Budget'));
  await added.getByLabel('Measure').selectOption('Self time');
  await added.getByLabel('Budget').fill('3');
  await added.getByLabel('Budget').press('Enter');
  await eventually(async () =>
    assert.equal((await tableRows(page, 'Budgets'))[2]?.budget, 'Zip <= 3 ms of self in server'),
  );
});

viewerTest('a budget for one of two processes of one name judges that one', async (page) => {
  const capture = imported(
    'namesakes.tks',
    ['game', 'server', 'server'].flatMap((name, place) => [
      { ph: 'M', name: 'process_name', pid: place + 1, args: { name } },
      { ph: 'X', name: 'Send', pid: place + 1, ts: 0, dur: 1000 * (place + 1) },
    ]),
  );
  await open(page, capture, 'tab=metrics');
  const text = 'Send <= 2.5 ms in server[1] max\nSend <= 2.5 ms in server[2] max\n';
  await page
    .getByLabel('File of budgets')
    .setInputFiles({ name: 'b.txt', mimeType: 'text/plain', buffer: Buffer.from(text) });
  await eventually(async () =>
    assert.deepEqual(
      (await tableRows(page, 'Budgets')).map(({ ok, measured }) => `${ok} ${measured}`),
      ['kept 2.00 ms', 'broken 3.00 ms'],
    ),
  );
  await page.getByRole('button', { name: 'Close the budgets' }).click();
  const saved = await download(page.getByRole('button', { name: 'Save budgets' }));
  assert.equal(readFileSync(saved, 'utf8'), text);
});

viewerTest('a saved budget keeps any name of an event or a process', async (page) => {
  const names = ['# hash', 'a\nb', ' pad ', 'pad', '"pad"', '\r\\"', 'x <= 1 in y', 'a\u2028b'];
  const capture = imported('odd-names.tks', [
    { ph: 'M', name: 'process_name', pid: 1, args: { name: 'a<b>\n' } },
    { ph: 'X', name: 'pad', pid: 2, ts: 0, dur: 99_000 },
    ...names.map((name, at) => ({ ph: 'X', name, pid: 1, ts: at * 10_000, dur: 1000 * (at + 1) })),
  ]);
  const [title, other] = capture.query('SELECT process_id FROM processes ORDER BY pid');
  const shown = names.map(
    (name) => `${title?.process_id},event,duration,50,${encodeURIComponent(name)}`,
  );
  const save = async () => {
    const saved = await download(page.getByRole('button', { name: 'Save budgets' }));
    const said = tickscope('check', capture.path, '--budgets', saved, '--format', 'json');
    assert.deepEqual(
      (JSON.parse(said) as { worst: string; value: number }[]).map((row) => [row.worst, row.value]),
      names.map((name, at) => [name, 1e6 * (at + 1)]),
    );
    return readFileSync(saved);
  };
  const state = { tab: 'metrics', 'metrics.shown': shown.join(';') };
  await open(
    page,
    capture,
    `${new URLSearchParams(state).toString()}&processes=${other?.process_id}`,
  );
  const buffer = await save();
  assert.match(buffer.toString(), / in "a/);
  await page
    .getByLabel('File of budgets')
    .setInputFiles({ name: 'b.txt', mimeType: 'text/plain', buffer });
  assert.equal((await tableRows(page, 'Budgets')).length, names.length);
  assert.deepEqual(await save(), buffer);
});

viewerTest('a lane name that is too long keeps its end', async (page) => {
  const name = `${'Background streaming '.repeat(4)}worker 17`;
  const capture = imported('long-name.tks', [
    { ph: 'M', name: 'thread_name', pid: 1, tid: 1, args: { name } },
    { ph: 'X', name: 'Load', pid: 1, tid: 1, ts: 0, dur: 1000 },
  ]);
  await open(page, capture, 'tab=timeline');
  const parts = page.locator('.lane-title', { hasText: 'worker 17' }).locator('.clip');
  const areCut = () => parts.evaluateAll((all) => all.map((at) => at.scrollWidth > at.clientWidth));
  await eventually(async () => assert.deepEqual(await areCut(), [true, false]));
});
