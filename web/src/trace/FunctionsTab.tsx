// A trace's functions as a list, a tree or a flame graph, over the selected one's source and code.
import { useMemo } from 'preact/hooks';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { FlameGraph } from '../stacks/FlameGraph';
import { StackTree } from '../stacks/StackTree';
import { update, useChoice, useSetting, useStore } from '../state/store';
import { functionLink } from '../table/links';
import { Table } from '../table/Table';
import { Segmented } from '../ui/Choice';
import { Split } from '../ui/Split';
import { CachesButton } from './CachesButton';
import { CodePanes, heatCells, Pane } from './parts';
import { inList, settingsWith, useGeometry } from './state';

const FORMS = [
  { value: 'flat', label: 'List' },
  { value: 'tree', label: 'Call tree' },
  { value: 'flames', label: 'Flame graph' },
  { value: 'stacks', label: 'Stack Analysis' },
] as const;
const COSTS = ['instructions', 'l1d_misses', 'l2_misses'];

const SHOWN = {
  Source: ['line', 'instructions', 'l1d_misses', 'text'],
  Disassembly: ['instructions', 'l1d_misses', 'text', 'line', 'offset', 'taken_percent'],
};

const stay = () => undefined;

function Functions() {
  const [form, setForm] = useChoice('trace.form', FORMS);
  const geometry = useGeometry();
  const view = form === 'flat' ? 'trace-functions' : 'trace-tree';
  const name = form === 'flat' ? 'Traced functions' : 'Call tree';
  const functions = useView(form === 'stacks' ? null : view, geometry);
  return (
    <Pane tools={<Segmented label="Form" options={FORMS} value={form} onChange={setForm} />}>
      {form === 'stacks' ? (
        <StackTree name="Instructions by stack" setting="trace.stacks" source="trace" ungrouped />
      ) : (
        <Loaded key={view} from={functions}>
          {(data) =>
            form === 'flames' ? (
              <FlameGraph name={name} data={data} weight="instructions" />
            ) : (
              <Table name={name} source={data} link={functionLink} onActivate={stay} />
            )
          }
        </Loaded>
      )}
    </Pane>
  );
}

/** The costliest of the rows that pass the first test that any passes; or else the row that ran
 * most often. */
function placeOf({ rows }: TableData, ...tests: ((row: Row) => boolean)[]): number {
  const passing = tests.map((test) => rows.filter(test)).find(({ length }) => length > 0);
  const costs = passing ? ['l1d_misses', 'instructions'] : ['instructions'];
  const byCost = (a: Row, b: Row) =>
    costs.reduce((order, key) => order || Number(b[key] ?? 0) - Number(a[key] ?? 0), 0);
  const [costliest] = (passing ?? rows).toSorted(byCost);
  return costliest ? rows.indexOf(costliest) : 0;
}

function moveTo({ line, address }: Row): void {
  const place = { 'trace.line': String(line ?? ''), 'trace.address': String(address ?? '') };
  update({ settings: settingsWith(place) });
}

/** Source or disassembly. Each marks the line that the cursor of either is on. */
function Code({ name, data }: { name: 'Source' | 'Disassembly'; data: TableData }) {
  const [line] = useSetting('trace.line', '');
  const [address] = useSetting('trace.address', '');
  const heat = useMemo(() => heatCells(data, COSTS), [data]);
  const isMarked = (row: Row) => String(row.line) === line;
  const text = (row: Row) => <code class={isMarked(row) ? 'marked' : ''}>{row.text}</code>;
  const showFirstRun = ({ first_seq }: Row) =>
    typeof first_seq === 'number' && update(inList(first_seq));
  return (
    <Table
      name={name}
      source={data}
      columns={SHOWN[name]}
      codeColumn="text"
      cells={{ ...heat, text, offset: (row) => <code class="muted">{row.offset}</code> }}
      cursorAt={placeOf(data, (row) => row.address === address, isMarked)}
      onCursor={moveTo}
      onActivate={showFirstRun}
    />
  );
}

function SelectedFunction() {
  const id = useStore(({ selection }) => (selection?.kind === 'function' ? selection.id : null));
  const options = { ...useGeometry(), 'function-id': id };
  const [source, code] = [useView('trace-source', options), useView('trace-code', options)];
  const disassembly = (
    <Pane title="Disassembly">
      <Loaded from={code}>{(data) => <Code name="Disassembly" data={data} />}</Loaded>
    </Pane>
  );
  const sourcePane = (
    <Pane title={`Source of ${code.data?.rows[0]?.function ?? '…'}`}>
      <Loaded from={source}>{(data) => <Code name="Source" data={data} />}</Loaded>
    </Pane>
  );
  return <CodePanes name="disassembly" source={sourcePane} disassembly={disassembly} />;
}

export function FunctionsTab() {
  return (
    <>
      <CachesButton />
      <Split name="traced code" side="bottom" initialSize="66%" aside={<SelectedFunction />}>
        <Functions />
      </Split>
    </>
  );
}
