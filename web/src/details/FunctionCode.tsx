// A function's source beside its disassembly, with the samples of the range, in a dialog.
import { useMemo, useState } from 'preact/hooks';
import { during } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { Observable, useObservable } from '../state/observable';
import { useStore } from '../state/store';
import { Table } from '../table/Table';
import { CodePanes, heatCells, Pane } from '../trace/parts';
import { Dialog } from '../ui/Dialog';

export interface CodeSubject {
  id: number;
  name: string;
}

/** The line that the user is on, and the side on which the user chose it. */
interface Place {
  line: Row[string];
  side: Side;
}

type Side = 'Source' | 'Disassembly';

interface ListingProps {
  side: Side;
  data: TableData;
  place: Place | null;
  onPlace: (place: Place) => void;
}

const COUNTS = ['exclusive', 'in_inlined', 'inclusive'];
const SHOWN: Record<Side, readonly string[]> = {
  Source: ['line', 'exclusive', 'inclusive', 'text'],
  Disassembly: ['address', 'exclusive', 'inclusive', 'text', 'line'],
};

export const shownCode = new Observable<CodeSubject | null>(null);

/** The row with the most samples, of those on `line` if one is given; or -1. */
function busiestRow(rows: readonly Row[], line?: Row[string]): number {
  let busiest = -1;
  let most = -1;
  rows.forEach((row, place) => {
    const count = Number(row.inclusive);
    if ((line === undefined || row.line === line) && count > most) [busiest, most] = [place, count];
  });
  return busiest;
}

function Listing({ side, data, place, onPlace }: ListingProps) {
  const heat = useMemo(() => heatCells(data, COUNTS), [data]);
  const [cursor, setCursor] = useState(() => busiestRow(data.rows));
  const followed = place && place.side !== side ? busiestRow(data.rows, place.line) : -1;
  if (followed >= 0 && followed !== cursor) setCursor(followed);
  const text = (row: Row) => (
    <code class={row.line !== null && row.line === place?.line ? 'marked' : ''}>
      {row.text}
      {row.inlined !== null && <i class="code-inlined"> inlined: {row.inlined}</i>}
    </code>
  );
  const address = (row: Row) => (
    <code class={row.follows_gap ? 'muted code-gap' : 'muted'}>{row.address}</code>
  );
  const enter = ({ target_id: id, text }: Row) =>
    typeof id === 'number' && shownCode.set({ id, name: /<(.*)>$/.exec(String(text))?.[1] ?? '' });
  return (
    <Table
      name={`Sampled ${side.toLowerCase()}`}
      source={data}
      columns={SHOWN[side]}
      codeColumn="text"
      cells={{ ...heat, text, address }}
      cursorAt={Math.max(cursor, 0)}
      onCursor={(row) => {
        setCursor(data.rows.indexOf(row));
        onPlace({ line: row.line ?? null, side });
      }}
      onActivate={enter}
    />
  );
}

function SourceAndDisassembly({ id }: { id: number }) {
  const options = { 'function-id': id, ...during(useStore((state) => state.range)) };
  const answers = {
    Source: useView<Row>('source', options),
    Disassembly: useView<Row>('disassembly', options),
  };
  const [place, setPlace] = useState<Place | null>(null);
  const pane = (side: Side) => (
    <Pane title={side}>
      <Loaded from={answers[side]}>
        {(data) => <Listing side={side} data={data} place={place} onPlace={setPlace} />}
      </Loaded>
    </Pane>
  );
  return (
    <CodePanes name="sampled code" source={pane('Source')} disassembly={pane('Disassembly')} />
  );
}

/** Rendered once, by the Workspace. */
export function FunctionCodeHost() {
  const subject = useObservable(shownCode);
  const range = useStore((state) => state.range);
  return (
    subject && (
      <Dialog
        title={`${subject.name}: samples in the ${range ? 'selected range' : 'whole capture'}`}
        width={1560}
        height={860}
        onClose={() => shownCode.set(null)}
      >
        <SourceAndDisassembly key={subject.id} id={subject.id} />
      </Dialog>
    )
  );
}
