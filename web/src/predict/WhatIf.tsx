// The dialog "What if this were faster".
import './predict.css';
import { useState } from 'preact/hooks';
import { during, type Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { useObservable } from '../state/observable';
import { useStore } from '../state/store';
import { Table } from '../table/Table';
import { Dialog } from '../ui/Dialog';
import { Curve, Frames, type CurveRow, type FrameRow } from './Charts';
import { shownWhatIf, type WhatIfSubject } from './menu';

/** The curve has a point at each multiple. */
const STEP_PERCENT = 10;
const GRAPH_POINTS = 600;

function Outcome({ options }: { options: Options }) {
  return (
    <Loaded from={useView('prediction', options)}>
      {(data) => {
        const isWholeRun = data.rows[0]?.frames === null;
        const rows = isWholeRun ? [{ ...data.rows[0], statistic: 'whole run' }] : data.rows;
        return (
          <>
            <div>
              <Table name="Prediction" source={{ ...data, rows, notes: [] }} compact />
            </div>
            {data.notes.map((note) => (
              <p key={note}>{note}</p>
            ))}
          </>
        );
      }}
    </Loaded>
  );
}

function FrameTimes({ options }: { options: Options }) {
  const { data } = useView<FrameRow>('predicted-frames', { ...options, points: GRAPH_POINTS });
  return (
    !!data?.rows.length && (
      <section class="what-if-frames">
        <h3>
          Frame times <span class="what-if-key before">real</span>
          <span class="what-if-key after">predicted</span>
        </h3>
        <Frames rows={data.rows} />
      </section>
    )
  );
}

function WhatIf({ kind, name }: WhatIfSubject) {
  const [saved, setSaved] = useState(50);
  const range = during(useStore((state) => state.range));
  const optionsFor = (percent: number) => ({ ...range, faster: `${kind}:${name}=${percent}%` });
  const pick = (percent: number) =>
    setSaved(Math.min(100, Math.max(0, Math.round(percent / STEP_PERCENT) * STEP_PERCENT)));
  const curve = useView<CurveRow>('speedup-curve', optionsFor(100));
  return (
    <div class="what-if scroll">
      <section>
        <h3>
          Predicted gain, by the share of its time that is saved
          <span class="what-if-key range">range</span>
        </h3>
        <Loaded from={curve}>
          {({ rows }) => <Curve rows={rows} saved={saved} onPick={pick} />}
        </Loaded>
      </section>
      <section>
        <label>
          <strong>Save {saved}% of its time</strong>
          <input
            type="range"
            step={STEP_PERCENT}
            value={saved}
            onInput={(event) => pick(event.currentTarget.valueAsNumber)}
          />
        </label>
        {!curve.error && <Outcome options={optionsFor(saved)} />}
      </section>
      <FrameTimes options={optionsFor(saved)} />
    </div>
  );
}

/** Rendered once, by the Workspace. */
export function WhatIfHost() {
  const subject = useObservable(shownWhatIf);
  const range = useStore((state) => state.range);
  return (
    subject && (
      <Dialog
        title={`What if ${subject.name} were faster${range ? ', in the selected range' : ''}`}
        width={1100}
        height={660}
        onClose={() => shownWhatIf.set(null)}
      >
        <WhatIf key={subject.name} {...subject} />
      </Dialog>
    )
  );
}
