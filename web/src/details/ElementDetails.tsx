// The panel that describes whatever is selected.
import './details.css';
import { useRef } from 'preact/hooks';
import { hasCallTree, useCapture } from '../api/captures';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { FunctionHistogram } from '../calls/FunctionHistogram';
import type { FunctionFacts } from '../calls/selected';
import { TrackedBox } from '../lists/Tracking';
import type { TimedKind } from '../state/selection';
import { useStore } from '../state/store';
import { Empty } from '../ui/Notice';
import { useElement } from './element';
import { shownCode } from './FunctionCode';
import { FunctionSamples } from './FunctionSamples';
import { Facts, Heading, Section } from './parts';
import { SourceLink } from './Source';
import { TimedDetails } from './TimedDetails';

function SelectedFunction({ id }: { id: number }) {
  const facts = useView<FunctionFacts>('function-facts', { 'function-id': id });
  const capture = useCapture();
  return (
    <Loaded from={facts}>
      {({ rows: [row], notes }) =>
        row ? (
          <div class="scroll details">
            <Heading title={row.function} />
            <Facts
              of={{
                Signature: row.signature !== '' && <code>{row.signature}</code>,
                Module: row.module,
                Source: row.file_id === null ? 'No line information' : <SourceLink {...row} />,
                Code: (capture.type ?? 'timing') === 'timing' && (
                  <button class="link" onClick={() => shownCode.set({ id, name: row.function })}>
                    Source and disassembly
                  </button>
                ),
                Tracked: <TrackedBox name={row.function} />,
              }}
            />
            {(capture.calls > 0 || hasCallTree(capture)) && (
              <Section title="Function Histogram">
                <div class="function-calls">
                  <FunctionHistogram id={id} />
                </div>
              </Section>
            )}
            <FunctionSamples id={id} />
          </div>
        ) : (
          <Empty title="Not found">{notes.join(' ')}</Empty>
        )
      }
    </Loaded>
  );
}

function SelectedOnTimeline({ kind }: { kind: TimedKind }) {
  const element = useElement();
  // The last answer stays on show while the next loads, and may be of another kind.
  const shownKind = useRef(kind);
  if (!element.loading) shownKind.current = kind;
  return (
    <Loaded from={element}>
      {({ rows, notes }) =>
        rows[0] ? (
          <div key={`${rows[0].lane} ${rows[0].start}`} class="scroll details">
            <TimedDetails kind={shownKind.current} rows={rows} />
          </div>
        ) : (
          <Empty title="Not found">{notes.join(' ')}</Empty>
        )
      }
    </Loaded>
  );
}

export function ElementDetails() {
  const selection = useStore((state) => state.selection);
  return (
    <aside class="panel" aria-label="Element Details">
      <div class="toolbar">
        <h2>Element Details</h2>
      </div>
      {selection === null ? (
        <Empty title="Nothing is selected">
          Click an event, a wait or a sample. The wheel, or W, A, S and D, zoom and pan.
        </Empty>
      ) : selection.kind === 'function' ? (
        <SelectedFunction id={selection.id} />
      ) : (
        <SelectedOnTimeline kind={selection.kind} />
      )}
    </aside>
  );
}
