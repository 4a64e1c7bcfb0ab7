// GPU memory in a range: heaps against their budgets, allocations, their stacks, and paging.
import { useState } from 'preact/hooks';
import { CallStack } from '../details/CallStack';
import { Section } from '../details/parts';
import type { KindProps } from '../range/kind';
import { ViewTable } from '../range/SummaryOrItems';
import { StackTree } from '../stacks/StackTree';
import { useChoice } from '../state/store';
import { Segmented } from '../ui/Choice';
import { Split } from '../ui/Split';
import { Toolbar } from '../ui/Toolbar';
import { HeapGraphs } from './HeapGraphs';

const FORMS = [
  { value: 'allocations', label: 'Allocations' },
  { value: 'heaps', label: 'Heaps' },
  { value: 'stacks', label: 'By stack' },
  { value: 'paging', label: 'Paging' },
] as const;

function Allocations({ within }: KindProps) {
  const [stack, setStack] = useState<number | null>(null);
  const aside = (
    <div class="scroll details">
      <Section title="Call stack">
        {stack === null ? (
          <p class="muted">Choose an allocation, a buffer or an image made during the capture.</p>
        ) : (
          <CallStack key={stack} id={stack} />
        )}
      </Section>
    </div>
  );
  return (
    <Split name="GPU allocation's stack" side="right" initialSize="28%" aside={aside}>
      <ViewTable
        name="GPU memory"
        view="gpu-memory"
        options={within}
        openDepth={1}
        onCursor={({ stack_id }) => setStack(typeof stack_id === 'number' ? stack_id : null)}
      />
    </Split>
  );
}

export function GpuAllocations({ within }: KindProps) {
  const [form, setForm] = useChoice('gpu-memory.as', FORMS);
  const contents = {
    allocations: <Allocations within={within} />,
    heaps: <ViewTable name="GPU heaps" view="gpu-heaps" options={within} />,
    stacks: (
      <StackTree
        name="GPU memory by stack"
        setting="gpu-memory"
        source="gpu-memory"
        options={within}
        ungrouped
      />
    ),
    paging: <ViewTable name="GPU paging" view="gpu-paging" options={{ ...within, limit: 10000 }} />,
  };
  return (
    <>
      <Toolbar>
        <Segmented label="Show" options={FORMS} value={form} onChange={setForm} />
      </Toolbar>
      <div key={form} class="panel">
        {contents[form]}
      </div>
    </>
  );
}

/** For the Memory tab. */
export function GpuMemory({ within }: KindProps) {
  return (
    <Split name="GPU heaps" side="top" initialSize="30%" aside={<HeapGraphs within={within} />}>
      <div class="panel">
        <GpuAllocations within={within} />
      </div>
    </Split>
  );
}
