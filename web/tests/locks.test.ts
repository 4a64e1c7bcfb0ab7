// The Locks tab, and a lock's lane.
import assert from 'node:assert/strict';
import { build, hasAccess, open, record, table, tableRows, viewerTest } from './harness';
import { lane } from './timeline-harness';

viewerTest('a lock leads to its holder, to a stack and to its lane', async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  await page.setViewportSize({ width: 1366, height: 1600 });
  await open(page, record('locks.tks', '--', build('lock_waits.c')), 'tab=locks');
  const lock = (await tableRows(page, 'Locks')).find(({ name }) => name === 'g_world');
  assert.match(lock?.holder ?? '', /^First/);
  await table(page, 'Locks').getByText('g_passed').click();
  const holder = table(page, 'Waiters and holders').getByText('pass_mutex');
  await holder.click();
  await page.getByLabel('Call stack at the lock').getByText('pass_mutex').waitFor();
  await holder.dblclick();
  await lane(page, 'Lock g_passed').waitFor();
});
