// A function's source beside its disassembly.
import assert from 'node:assert/strict';
import {
  build,
  cutLines,
  eventually,
  hasAccess,
  open,
  record,
  table,
  tableRows,
  viewerTest,
} from './harness';

viewerTest('source and disassembly follow each other, and a call is entered', async (page, t) => {
  if (!hasAccess(t, 'perf')) return;
  const capture = record('code.tks', '--', build('hot_lines.c'));
  await page.setViewportSize({ width: 1024, height: 768 });
  await open(page, capture, 'tab=summary');
  await page.getByText('work', { exact: true }).first().click({ button: 'right' });
  await page.getByText('Show source and disassembly').click();
  for (const name of ['Sampled source', 'Sampled disassembly']) {
    assert.ok((await tableRows(page, name)).length > 0);
    assert.deepEqual(await cutLines(page, name), []);
  }

  await table(page, 'Sampled source').getByText('inlined: mix').click();
  await eventually(async () => {
    const marked = table(page, 'Sampled disassembly').locator('.marked');
    assert.ok((await marked.allInnerTexts()).some((text) => /div .*inlined: mix:\d+/.test(text)));
  });

  await table(page, 'Sampled source').getByText('real call').click();
  await table(page, 'Sampled disassembly').getByText('<callee>').dblclick();
  await page.getByText('callee: samples in the whole capture').waitFor();
  await eventually(async () =>
    assert.match((await tableRows(page, 'Sampled source'))[0]?.text ?? '', /void callee/),
  );
});
