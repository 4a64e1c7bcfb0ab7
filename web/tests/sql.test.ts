// The SQL tab, and through it the table widget.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { EXAMPLES } from '../src/sql/examples';
import {
  demo,
  download,
  eventually,
  open,
  settle,
  stateField,
  table,
  tableRows,
  viewerTest,
} from './harness';

const NUMBERS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)';

async function run(page: Page, sql: string): Promise<void> {
  await page.getByRole('textbox', { name: 'SQL' }).fill(sql);
  await page.keyboard.press('Control+Enter');
}

viewerTest(
  'each example gives the rows of `query`, and an event opens on the timeline',
  async (page) => {
    await open(page, demo(), 'tab=sql');
    await page.getByRole('tab', { name: 'Examples' }).click();
    for (const [title, sql] of EXAMPLES) {
      await page.getByRole('button', { name: title }).click();
      await settle(page);
      const expected = demo().query(sql);
      assert.equal(
        await table(page, 'Answer').getAttribute('aria-rowcount'),
        String(expected.length + 1),
      );
      const [first] = Object.entries(expected[0] ?? {});
      if (first)
        assert.equal((await tableRows(page, 'Answer'))[0]?.[first[0]], String(first[1] ?? ''));
    }

    const sql =
      'SELECT *, start - capture_start() AS since FROM events ORDER BY duration DESC LIMIT 1';
    const { thread_id, since, duration, event_id } = demo().row(sql);
    await run(page, sql);
    assert.equal((await tableRows(page, 'Answer')).length, 1);
    await table(page, 'Answer').getByRole('gridcell').first().dblclick();
    await page.getByRole('tabpanel', { name: 'Timeline' }).waitFor();
    assert.equal(
      await stateField(page, 'selection'),
      ['event', thread_id, since, duration, event_id].join('_'),
    );
    await page.goBack();
    assert.equal((await tableRows(page, 'Answer'))[0]?.event_id, String(event_id));
  },
);

viewerTest('an endless statement can be stopped, and a wrong one says why', async (page) => {
  await open(page, demo(), 'tab=sql');
  // More than the server works on at once, so one that was left running would block the last.
  for (let round = 0; round < 5; round++) {
    const sent = page.waitForRequest(/\/sql/);
    await run(page, `${NUMBERS} SELECT max(i) FROM n`);
    await sent;
    await (round
      ? page.keyboard.press('Escape')
      : page.getByRole('button', { name: 'Stop' }).click());
    await page.getByRole('alert').getByText('Cancelled').waitFor();
  }
  await run(page, 'SELECT nonsense FROM events');
  await page.getByRole('alert').getByText('no such column: nonsense').waitFor();
  await run(page, 'SELECT 9007199254740993 AS large');
  assert.deepEqual(await tableRows(page, 'Answer'), [{ large: '9007199254740993' }]);
});

viewerTest(
  'a long answer scrolls, sorts, filters, hides columns and saves as CSV',
  async (page) => {
    await open(page, demo(), 'tab=sql');
    await run(page, `${NUMBERS} SELECT i, '=row ' || i AS text FROM n`);
    const answer = table(page, 'Answer');
    const expectRow = (place: number, row: object) =>
      eventually(async () => assert.deepEqual((await tableRows(page, 'Answer')).at(place), row));
    await page.getByText('10,000 rows', { exact: true }).waitFor();
    assert.ok((await tableRows(page, 'Answer')).length < 100);
    await answer.press('End');
    await expectRow(-1, { i: '10000', text: '=row 10000' });

    await answer.getByRole('button', { name: 'i', exact: true }).click();
    await expectRow(0, { i: '10000', text: '=row 10000' });
    await page.getByRole('searchbox', { name: 'Filter' }).fill('ROW 999');
    await expectRow(0, { i: '9999', text: '=row 9999' });

    const saved = await download(page.getByRole('button', { name: 'Save as CSV' }));
    const lines = readFileSync(saved, 'utf8').trim().split('\n');
    assert.deepEqual([lines.length, lines[0], lines.at(-1)], [12, 'i,text', "999,'=row 999"]);

    await page.getByRole('button', { name: 'Columns and sorting' }).click();
    await page.getByRole('menuitemcheckbox', { name: 'text', exact: true }).click();
    await expectRow(0, { i: '9999' });
  },
);

viewerTest('a statement inherits neither the last answer nor its hidden columns', async (page) => {
  await open(page, demo(), 'tab=sql');
  await run(page, 'SELECT 1 AS a, 2 AS b');
  await page.getByRole('button', { name: 'Columns and sorting' }).click();
  await page.getByRole('menuitemcheckbox', { name: 'b', exact: true }).click();
  await page.keyboard.press('Escape');
  await eventually(async () => assert.deepEqual(await tableRows(page, 'Answer'), [{ a: '1' }]));
  await run(page, 'SELECT 3 AS a, 4 AS b');
  await eventually(async () =>
    assert.deepEqual(await tableRows(page, 'Answer'), [{ a: '3', b: '4' }]),
  );

  await page.getByRole('tab', { name: 'Examples' }).click();
  await page.getByRole('button', { name: EXAMPLES[0]?.[0] }).click();
  await settle(page);
  await page.goBack();
  await page.getByText('Run a statement with Ctrl+Enter').waitFor();

  await run(page, `${NUMBERS} SELECT max(i) FROM n`);
  await page.getByRole('tab', { name: 'Compare' }).click();
  await page.getByRole('tab', { name: 'SQL' }).click();
  await settle(page);
  assert.equal(await table(page, 'Answer').count(), 0);
});
