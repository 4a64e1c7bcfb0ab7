// Some of a range's allocations, in one of several forms.
import { useMemo, useState } from 'preact/hooks';
import type { Options } from '../api/client';
import type { Row } from '../api/types';
import { CallStack } from '../details/CallStack';
import { Section } from '../details/parts';
import { useInsideEvent } from '../range/inside-event';
import { ViewTable } from '../range/SummaryOrItems';
import { StackTree } from '../stacks/StackTree';
import { reveal, useChoice } from '../state/store';
import { Table } from '../table/Table';
import { Dropdown, Segmented } from '../ui/Choice';
import { Empty } from '../ui/Notice';
import { Split } from '../ui/Split';
import { ToolbarControls, ToolbarItems, ToolbarContext } from '../ui/Toolbar';
import { AddressMap } from './AddressMap';

const SUBSETS = [
  { value: 'all', label: 'Allocated' },
  { value: 'not-freed', label: 'Not freed' },
  { value: 'peak', label: 'At the peak' },
  { value: 'short-lived', label: 'Short-lived' },
] as const;
const FORMS = [
  { value: 'site', label: 'By site' },
  { value: 'stack', label: 'By stack' },
  { value: 'thread', label: 'By thread' },
  { value: 'size', label: 'By size' },
  { value: 'event', label: 'By event' },
  { value: 'items', label: 'Items' },
  { value: 'map', label: 'Address map' },
] as const;
const WEIGHTS = [
  { value: 'bytes', label: 'Bytes' },
  { value: 'allocations', label: 'Allocations' },
] as const;

type Form = (typeof FORMS)[number]['value'];

function ByStack({ options }: { options: Options }) {
  const [weight, setWeight] = useChoice('memory.weight', WEIGHTS);
  return (
    <StackTree
      name="Allocations by stack"
      setting="memory"
      source="allocations"
      options={{ ...options, weight }}
      ungrouped
      tools={<Dropdown label="Weight" options={WEIGHTS} value={weight} onChange={setWeight} />}
    />
  );
}

function StackOf({ row, form }: { row: Row | undefined; form: Form }) {
  if (!row) return <Empty title="Nothing is chosen">Click to see where it was allocated.</Empty>;
  const id = typeof row.stack_id === 'number' ? row.stack_id : null;
  return (
    <div class="scroll details">
      <Section title={form === 'items' ? 'Call stack' : 'Call stack of the largest block'}>
        <CallStack key={id} id={id} />
      </Section>
    </div>
  );
}

function WithStack({ form, options }: { form: Form; options: Options }) {
  const [row, setRow] = useState<Row>();
  const actions = {
    onCursor: setRow,
    onActivate: ({ start }: Row) => reveal({ from: Number(start), to: Number(start) }),
  };
  return (
    <Split
      name="Allocation stack"
      side="right"
      initialSize="28%"
      aside={<StackOf row={row} form={form} />}
    >
      {form === 'map' ? (
        <AddressMap options={options} chosen={row} onChoose={setRow} />
      ) : form === 'items' ? (
        <Table name="Allocations" source={{ view: 'allocation-list', options }} {...actions} />
      ) : (
        <ViewTable
          name="Allocations in all"
          view="allocations"
          options={{ ...options, by: form }}
          {...actions}
        />
      )}
    </Split>
  );
}

export function Allocations({ within }: { within: Options }) {
  const [which, setWhich] = useChoice('memory.which', SUBSETS);
  const [form, setForm] = useChoice('memory.as', FORMS);
  const [inside, choice] = useInsideEvent('memory', { from: within.from, to: within.to });
  const toolbarItems = useMemo(() => new ToolbarItems(), []);
  // Blocks that came and went would lie on top of each other, so the map shows those in use.
  const options = {
    ...within,
    ...inside,
    which: form === 'map' && which === 'all' ? 'live' : which,
  };
  return (
    <section class="panel" aria-label="Allocations of the range">
      <div class="toolbar">
        <Segmented label="Which allocations" options={SUBSETS} value={which} onChange={setWhich} />
        <Dropdown label="Show as" options={FORMS} value={form} onChange={setForm} />
        {choice}
        <ToolbarControls of={toolbarItems} />
      </div>
      <ToolbarContext.Provider value={toolbarItems}>
        {form === 'stack' ? (
          <ByStack options={options} />
        ) : (
          <WithStack key={JSON.stringify([form, options])} form={form} options={options} />
        )}
      </ToolbarContext.Provider>
    </section>
  );
}
