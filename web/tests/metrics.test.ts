// The Metrics tab.
import assert from 'node:assert/strict';
import type { Locator } from 'playwright-core';
import {
  assertDuration,
  build,
  demo,
  eventually,
  oddValues,
  open,
  record,
  settle,
  stateField,
  table,
  viewerTest,
} from './harness';

async function statistic(card: Locator, name: string): Promise<string> {
  await settle(card.page());
  return card.locator(`[data-statistic="${name}"] dd`).innerText();
}

viewerTest(
  'frames fold into one metric, with a budget, a zoom and a way to the timeline',
  async (page) => {
    const frames = demo().query<{ format: string; duration: number; event_id: number }>(
      "SELECT format, duration, event_id FROM events WHERE format LIKE 'Frame %' ORDER BY duration",
    );
    const [median, slowest] = [frames[Math.ceil(frames.length / 2) - 1], frames.at(-1)];
    assert.ok(median && slowest);
    await open(page, demo(), 'tab=metrics');
    const card = page.getByRole('region', { name: slowest.format });
    assert.equal(await statistic(card, 'Count'), String(frames.length));
    assertDuration(await statistic(card, 'Median'), median.duration);
    assertDuration(await statistic(card, 'Max'), slowest.duration);
    const bins = await card
      .locator('[data-count]')
      .evaluateAll((all) => all.map((bin) => Number(bin.dataset.count)));
    assert.equal(
      bins.reduce((sum, count) => sum + count),
      frames.length,
    );

    await card.getByLabel('Budget').fill(`${median.duration} ns`);
    await card.getByLabel('Budget').press('Enter');
    const over = frames.filter((frame) => frame.duration > median.duration).length;
    await eventually(async () => assert.equal(await statistic(card, 'Over budget'), String(over)));

    const graph = card.getByLabel('Graph of');
    await graph.hover({ position: { x: 200, y: 40 } });
    await page.mouse.down();
    await graph.hover({ position: { x: 700, y: 40 } });
    await page.mouse.up();
    await page.getByRole('button', { name: 'Show whole capture' }).waitFor();
    const [from, to] = ((await stateField(page, 'metrics.range')) ?? '').split('_');
    const { count } = demo().row(`SELECT count(*) AS count FROM events WHERE format LIKE 'Frame %'
    AND start <= capture_start() + ${to} AND start + duration >= capture_start() + ${from}`);
    assert.equal(await statistic(card, 'Count'), String(count));

    await page.goBack();
    await settle(page);
    await graph.press('ArrowUp');
    await graph.press('Enter');
    await page.getByRole('tabpanel', { name: 'Timeline' }).waitFor();
    assert.equal(
      (await stateField(page, 'selection'))?.split('_').at(-1),
      String(slowest.event_id),
    );
  },
);

viewerTest('names that look like code stay text in every tab', async (page) => {
  const capture = record('<i id=odd>.tks', '--', build('odd_names.c'));
  await open(page, capture);
  await page.getByText('<b id=odd>x</b>').first().waitFor();
  assert.equal(await page.locator('#odd').count(), 0);
  await page.getByRole('link', { name: '<img id=odd' }).first().click();
  await settle(page);
  assert.equal(await page.locator('#odd').count(), 0);

  await page.getByRole('tab', { name: 'Metrics' }).click();
  const counter = page.getByRole('region', { name: '</script><i id=odd>' });
  assert.equal(await statistic(counter, 'Min'), '-5');
  const formula = '=1+1,"quoted"; &#+';
  const card = page.getByRole('region', { name: formula });
  await table(page, 'Metrics').getByLabel(formula).uncheck();
  await card.waitFor({ state: 'detached' });
  await table(page, 'Metrics').getByLabel(formula).check();
  assert.equal(await statistic(card, 'Count'), '20');
  assert.equal(await page.locator('#odd').count(), 0);
});

viewerTest('extreme counters fit their axes, and a name need not be UTF-8', async (page) => {
  // An axis draws its labels leftwards from x.
  await page.addInitScript(() => {
    const { prototype } = CanvasRenderingContext2D;
    const fillText = Reflect.get(prototype, 'fillText');
    prototype.fillText = function (text, x, y) {
      if (this.textAlign === 'right') {
        const fits = x >= this.measureText(text).width;
        this.canvas.dataset[fits ? 'whole' : 'clipped'] = text;
      }
      fillText.call(this, text, x, y);
    };
  });
  await open(page, oddValues(), 'tab=metrics');
  const expected = [
    ['huge', 'Max', '9e+30'],
    ['tiny', 'Min', '-9e-9'],
    ['small', 'Min', '-0.0009'],
    ['bad\ufffd\ufffd', 'Count', '9'],
  ] as const;
  for (const [name, which, text] of expected) {
    await page.getByPlaceholder('Filter').fill(name);
    await table(page, 'Metrics').getByLabel(name).check();
    const card = page.getByRole('region', { name });
    assert.equal(await statistic(card, which), text);
    await card.locator('canvas[data-whole]').waitFor();
  }
  assert.equal(await page.locator('canvas[data-clipped]').count(), 0);
});
