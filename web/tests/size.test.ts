// A table that the page holds only in part.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { build, download, open, record, viewerTest } from './harness';

const NUMBER_COUNT = 8 ** 5;

viewerTest('the CSV of a large callgraph has the rows that were never opened', async (page) => {
  const title = [build('shapes.c'), 'paths', String(NUMBER_COUNT)];
  await open(page, record('paths.tks', '--type', 'summary', '--', ...title), 'tab=callgraph');
  const saved = await download(page.getByRole('button', { name: 'Save as CSV' }).first());
  const lines = readFileSync(saved, 'utf8').split('\n');
  // Numbers of five octal digits end at the fifth level.
  assert.equal(lines.filter((line) => line.includes(',step_4_')).length, (NUMBER_COUNT * 7) / 8);
});
