// The Locks tab, and a lock's lane.
import assert from 'node:assert/strict';
import { demo, hasAccess, open, settle, table, tableRows, viewerTest } from './harness';
import { lane } from './timeline-harness';

viewerTest("the demo's lock leads to its holder, its stack and its lane", async (page, t) => {
  if (!hasAccess(t, 'bpf')) return;
  const capture = demo();
  const { process_id } = capture.row("SELECT process_id FROM processes WHERE name = 'server'");
  await open(page, capture, `tab=locks&processes=${process_id}`);
  await settle(page);
  const lock = (await tableRows(page, 'Locks')).find(({ holder }) => holder?.includes('Autosave'));
  assert.ok(lock?.name);
  await table(page, 'Locks').getByText(lock.name).first().click();
  await table(page, 'Waiters and holders').getByText('world_lock').first().dblclick();
  await lane(page, `Lock ${lock.name}`).waitFor();
});
