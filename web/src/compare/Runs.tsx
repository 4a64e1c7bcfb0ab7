// Chooses the runs of one side: open captures, each whole or in a range.
import { captureLabel, useCapture, useShownCaptures } from '../api/captures';
import { useStore } from '../state/store';
import { Dropdown } from '../ui/Choice';
import { IconButton } from '../ui/Icon';

interface RunsProps {
  label: string;
  /** As the server takes them: "0,1@2s..5s". */
  runs: string;
  onChange: (runs: string) => void;
}

function Run({ label, runs: run, onChange }: RunsProps) {
  const [id = '', range = ''] = run.split('@');
  const dragged = useStore((state) => state.range);
  const isOpenCapture = useCapture().id === Number(id);
  const set = (to: string, toRange: string) => onChange(toRange ? `${to}@${toRange}` : to);
  const options = useShownCaptures().map((each) => ({
    value: String(each.id),
    label: captureLabel(each),
  }));
  return (
    <>
      <Dropdown
        label={`${label} capture`}
        options={options}
        value={id}
        onChange={(to) => set(to, range)}
      />
      <input
        type="text"
        aria-label={`${label} range`}
        title="A range, such as 2s..5s"
        placeholder="all of it"
        defaultValue={range}
        key={range}
        onChange={(event) =>
          set(
            id,
            event.currentTarget.value.replace(/[\s,@]/g, (sign) => (sign === ',' ? '.' : '')),
          )
        }
      />
      {dragged && isOpenCapture && (
        <button
          class="link"
          title="Take the range that is selected on the timeline"
          onClick={() =>
            set(
              id,
              `${Math.floor(dragged.from / 1e3) / 1e3}ms..${Math.ceil(dragged.to / 1e3) / 1e3}ms`,
            )
          }
        >
          Use selection
        </button>
      )}
    </>
  );
}

/** `spare` is the capture that a new run starts as; without one, it is the side's last again. */
export function Runs({ label, runs, spare, onChange }: RunsProps & { spare?: number }) {
  const all = runs.split(',');
  const next = spare ?? (parseInt(all.at(-1) ?? '') || 0);
  return (
    <div class="compare-side" role="group" aria-label={label}>
      <span class={`swatch ${label.toLowerCase()}`} />
      <strong>{label}</strong>
      {all.map((run, index) => (
        <span key={index} class="compare-run">
          <Run label={label} runs={run} onChange={(to) => onChange(all.with(index, to).join())} />
          {all.length > 1 && (
            <IconButton
              icon="close"
              label="Remove this run"
              onClick={() => onChange(all.toSpliced(index, 1).join())}
            />
          )}
        </span>
      ))}
      <IconButton
        icon="plus"
        label={`Add a run to ${label}`}
        onClick={() => onChange(`${runs},${next}`)}
      />
    </div>
  );
}
