// The toolbar's button, and its dialog, for the sizes of the simulated caches.
import './trace.css';
import { useState } from 'preact/hooks';
import { fetchView, messageOf } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ViewRow } from '../api/types';
import { update } from '../state/store';
import { Dialog } from '../ui/Dialog';
import { InToolbar } from '../ui/InToolbar';
import { Banner } from '../ui/Notice';
import { CACHE_OPTIONS, settingsWith, useGeometry } from './state';

type TotalRow = ViewRow<'trace-totals', 'fact'>;

function CachesDialog({ onClose }: { onClose: () => void }) {
  const [draft, setDraft] = useState(useGeometry());
  const [failure, setFailure] = useState<string>();
  const [busy, setBusy] = useState(false);
  const recorded = useView<TotalRow>('trace-totals');

  const apply = async (event: Event) => {
    event.preventDefault();
    setBusy(true);
    try {
      await fetchView('trace-totals', draft);
      const changes = CACHE_OPTIONS.map((name) => [`trace.${name}`, String(draft[name] ?? '')]);
      update(
        { settings: settingsWith(Object.fromEntries(changes) as Record<string, string>) },
        'push',
      );
      onClose();
    } catch (error) {
      setFailure(messageOf(error));
      setBusy(false);
    }
  };
  const footer = (
    <button type="submit" form="caches" class="primary" disabled={busy} aria-busy={busy}>
      {busy ? 'Simulating…' : 'Simulate'}
    </button>
  );
  return (
    <Dialog title="Simulated caches" width={420} onClose={onClose} footer={footer}>
      {failure !== undefined && <Banner>{failure}</Banner>}
      <Loaded from={recorded}>
        {({ rows }) => (
          <form id="caches" class="caches-form" onSubmit={(event) => void apply(event)}>
            <p class="muted">
              A size, and a number of ways. An empty field stands for the machine that recorded.
            </p>
            {rows.map(
              ({ fact, option, geometry }) =>
                option !== null && (
                  <label key={option}>
                    {fact}
                    <input
                      type="text"
                      placeholder={geometry ?? ''}
                      value={String(draft[option] ?? '')}
                      onInput={(event) =>
                        setDraft({ ...draft, [option]: event.currentTarget.value })
                      }
                    />
                  </label>
                ),
            )}
          </form>
        )}
      </Loaded>
    </Dialog>
  );
}

export function CachesButton() {
  const [open, setOpen] = useState(false);
  const changed = Object.values(useGeometry()).some(Boolean);
  return (
    <>
      <InToolbar>
        <button class="shrinks" onClick={() => setOpen(true)}>
          <span class="clip">Simulated caches{changed && ' (changed)'}…</span>
        </button>
      </InToolbar>
      {open && <CachesDialog onClose={() => setOpen(false)} />}
    </>
  );
}
