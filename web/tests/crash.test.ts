// What Home and the Summary say of a title that crashes, and of a capture that fails.
import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as harness from './harness';
import { viewerTest } from './harness';

viewerTest('Home shows the output, a failure after a reload, and a crash', async (page, t) => {
  if (!harness.hasAccess(t, 'bpf')) return;
  const folder = mkdtempSync(join(harness.SCRATCH, 'crash-'));
  const url = await harness.serve('--capture-dir', folder);
  const order = async (verb: string) => {
    const headers = { Origin: new URL(url).origin };
    const answer = await page.request.post(`${url}api/home/${verb}`, { headers });
    assert.ok(answer.ok(), await answer.text());
    return ((await answer.json()) as { rows: [{ pid: number }] }).rows[0];
  };
  const script = `echo "<b>loading</b>"; mkfifo gate; exec ${harness.build('crashes.c')} 0<>gate`;
  const launch = {
    program: 'sh',
    arguments: `-c '${script}'`,
    directory: folder,
    title: 'crashes',
  };
  await order(`launch?${new URLSearchParams(launch).toString()}`);
  t.after(() => void order('end').catch(() => undefined));
  await page.goto(url);
  await page
    .getByLabel('Output')
    .getByText(/^<b>loading<\/b>\s+\d+$/)
    .waitFor();
  await page.getByText('is running').waitFor();

  await order('start?type=callgraph&function=load_level&timeout=100ms&scope=tree');
  await page.reload();
  await page.getByRole('alert').getByText('the time ran out').waitFor();

  await order('start?scope=tree');
  await page.getByText(/^Recording for/).waitFor();
  writeFileSync(join(folder, 'gate'), '\n');
  const crash = page.getByRole('region', { name: 'Crash' });
  const words = /died of SIGSEGV.* in thread Worker.*load_level \(crashes\.c:/s;
  await crash.filter({ hasText: words }).waitFor();

  await page.locator('.taken p').getByRole('button').click();
  await page.getByText('Where to look first').waitFor();
  await crash.filter({ hasText: words }).waitFor();
});
