// The Callgraph tab: the hooked calls as a tree, a list or a flame graph, over the butterfly and the
// histogram of the selected function.
import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { fetchView, type Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { FlameGraph } from '../stacks/FlameGraph';
import { StackTree } from '../stacks/StackTree';
import { useChoice, useSetting } from '../state/store';
import { functionLink } from '../table/links';
import { Table } from '../table/Table';
import { Dropdown, Segmented } from '../ui/Choice';
import { Guard } from '../ui/Notice';
import { Split } from '../ui/Split';
import { ToolbarControls, ToolbarItems, ToolbarContext } from '../ui/Toolbar';
import { Butterfly } from './Butterfly';
import { useCompositeOption } from './composites';
import { shownDialog } from './dialog';
import { FunctionHistogram } from './FunctionHistogram';
import { CALLS_FILTER, FUNCTIONS_FILTER } from './menu';
import { useSelectedFunction } from './selected';

/** Rows beyond these are fetched as they are opened. */
const OPEN_ROWS = 8000;
const FORMS = [
  { value: 'tree', label: 'Tree' },
  { value: 'flat', label: 'Functions' },
  { value: 'flames', label: 'Flame graph' },
  { value: 'stacks', label: 'Stack Analysis' },
] as const;
const TREE_SPLITS = [
  { value: 'function', label: 'All threads together' },
  { value: 'thread', label: 'By thread' },
] as const;
const LIST_SPLITS = [
  ...TREE_SPLITS,
  { value: 'core', label: 'By core' },
  { value: 'thread-and-core', label: 'By thread and core' },
] as const;

const nameCell = (row: Row) => (
  <>
    {row.function} {row.captured === 1 && <span class="tag">captured</span>}
  </>
);

function Tree({ options, asFlames }: { options: Options; asFlames: boolean }) {
  // A tree that is here whole can be filtered as it is.
  const [isPartial, setPartial] = useState(false);
  const [filter] = useSetting(CALLS_FILTER, '');
  const toward = isPartial ? filter : '';
  const tree = useView('callgraph', { ...options, open: OPEN_ROWS, toward });
  if (!isPartial && tree.data && tree.data.total > tree.data.rows.length) setPartial(true);
  const lazy = {
    has: ({ callees }: Row) => Number(callees) > 0,
    load: async ({ row_id }: Row) =>
      (await fetchView('callgraph', { ...options, under: row_id })).rows,
  };
  return (
    <Loaded from={tree}>
      {(data) =>
        asFlames ? (
          <FlameGraph name="Callgraph" data={data} weight="inclusive" />
        ) : (
          <Table
            name="Callgraph"
            source={data}
            link={functionLink}
            lazy={lazy}
            cells={{ function: nameCell }}
            filterSetting={CALLS_FILTER}
          />
        )
      }
    </Loaded>
  );
}

function Functions({ options }: { options: Options }) {
  return (
    <Loaded from={useView('function-stats', options)}>
      {(data) => (
        <Table
          name="Hooked functions"
          source={data}
          link={functionLink}
          filterSetting={FUNCTIONS_FILTER}
        />
      )}
    </Loaded>
  );
}

function Calls() {
  const [form, setForm] = useChoice('calls.form', FORMS);
  const splits = form === 'flat' ? LIST_SPLITS : TREE_SPLITS;
  const [by, setBy] = useChoice('calls.by', splits);
  const options = { by, ...useCompositeOption() };
  const toolbarItems = useMemo(() => new ToolbarItems(), []);
  return (
    <div class="panel">
      <div class="toolbar">
        <Segmented label="Form" options={FORMS} value={form} onChange={setForm} />
        {form !== 'stacks' && (
          <>
            <Dropdown label="Threads and cores" options={splits} value={by} onChange={setBy} />
            <button onClick={() => shownDialog.set({ kind: 'composites' })}>
              Composite counters…
            </button>
          </>
        )}
        <ToolbarControls of={toolbarItems} />
      </div>
      <ToolbarContext.Provider value={toolbarItems}>
        {form === 'stacks' ? (
          <StackTree name="Calls by stack" setting="calls.stacks" source="calls" />
        ) : form === 'flat' ? (
          <Functions options={options} />
        ) : (
          <Tree key={form} options={options} asFlames={form === 'flames'} />
        )}
      </ToolbarContext.Provider>
    </div>
  );
}

function Pane({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="panel" aria-label={title}>
      <div class="toolbar">
        <h2>{title}</h2>
      </div>
      <Guard>{children}</Guard>
    </section>
  );
}

function SelectedFunction() {
  const { id, loading } = useSelectedFunction();
  const histogram = (
    <Pane title="Function Histogram">
      <FunctionHistogram id={id} />
    </Pane>
  );
  return (
    <div class="panel" aria-busy={loading}>
      <Split name="function histogram" side="right" initialSize="34%" aside={histogram}>
        <Pane title="Butterfly">
          <Butterfly id={id} />
        </Pane>
      </Split>
    </div>
  );
}

export function CallgraphTab() {
  return (
    <Split name="butterfly" side="bottom" initialSize="40%" aside={<SelectedFunction />}>
      <Calls />
    </Split>
  );
}
