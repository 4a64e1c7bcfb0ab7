// Export as a web page: the button in the toolbar, and its dialog.
import { useState } from 'preact/hooks';
import { useCapture } from '../api/captures';
import { during, request, routeUrl } from '../api/client';
import { useLoad } from '../api/hooks';
import type { TimeRange } from '../state/selection';
import { useStore } from '../state/store';
import { Segmented } from '../ui/Choice';
import { Dialog } from '../ui/Dialog';
import { download } from '../ui/export';
import { formatCounted, formatDuration } from '../ui/format';
import { IconButton } from '../ui/Icon';
import { Failure, Progress } from '../ui/Notice';

function ExportDialog({ range, onClose }: { range: TimeRange | null; onClose: () => void }) {
  const { name } = useCapture();
  const others = useStore((state) => state.processes.length);
  const [scope, setScope] = useState(range ? 'range' : 'whole');
  const [url, setUrl] = useState<string | null>(null);
  const saving = useLoad(url, async (signal) => {
    const response = await request(url ?? '', { signal });
    download(`${name.replace(/\.tks$/, '')}.html`, await response.blob());
    onClose();
  });
  const save = () => {
    setUrl(routeUrl('export/html', during(scope === 'range' ? range : null)));
    saving.retry();
  };
  const footer = (
    <>
      <span class="spacer" />
      <button onClick={onClose}>Cancel</button>
      <button class="primary" disabled={saving.loading} onClick={save} autoFocus>
        Save
      </button>
    </>
  );
  return (
    <Dialog title="Export as a Web Page" footer={footer} onClose={onClose}>
      <div class="export-choices" aria-busy={saving.loading}>
        <p>
          One file of at most 10 MB, which opens in a browser without Tickscope. It has the Summary,
          the hitches with their explanations, flame graphs and the timeline.
        </p>
        {range && (
          <Segmented
            label="What to export"
            options={[
              { value: 'range', label: `The selected ${formatDuration(range.to - range.from)}` },
              { value: 'whole', label: 'The whole capture' },
            ]}
            value={scope}
            onChange={setScope}
          />
        )}
        {scope === 'whole' && <p>The timeline has the most detail around the worst hitches.</p>}
        <p>
          It holds the title
          {others > 0 &&
            ` and ${formatCounted(others, 'other visible process', 'other visible processes')}`}
          . A hitch’s cause in a hidden process stays without a name, unless you add that under
          Processes.
        </p>
        {saving.error !== undefined && <Failure message={saving.error} />}
      </div>
      {saving.loading && <Progress />}
    </Dialog>
  );
}

export function ExportButton() {
  const range = useStore((state) => state.range);
  const [open, setOpen] = useState(false);
  return (
    <>
      <IconButton icon="download" label="Export as a web page" onClick={() => setOpen(true)} />
      {open && <ExportDialog range={range} onClose={() => setOpen(false)} />}
    </>
  );
}
