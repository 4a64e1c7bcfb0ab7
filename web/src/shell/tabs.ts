// The tabs of a capture, in order. A tab's `value` is its name in the URL.
import type { ComponentType } from 'preact';
import { hasCallTree, type CaptureFacts } from '../api/captures';
import { CallgraphTab } from '../calls/CallgraphTab';
import { CallsSummary } from '../calls/CallsSummary';
import { InlinedTab } from '../calls/InlinedTab';
import { CompareTab } from '../compare/CompareTab';
import { LocksTab } from '../locks/LocksTab';
import { MemoryTab } from '../memory/MemoryTab';
import { MetricsTab } from '../metrics/MetricsTab';
import { SqlTab } from '../sql/SqlTab';
import { SummaryTab } from '../summary/SummaryTab';
import { AddressesTab } from '../trace/AddressesTab';
import { CacheTab } from '../trace/CacheTab';
import { FunctionsTab } from '../trace/FunctionsTab';
import { InstructionsTab } from '../trace/InstructionsTab';
import { hasTrace } from '../trace/state';
import { TraceSummary } from '../trace/TraceSummary';
import { TimelineTab } from './TimelineTab';

export interface Tab {
  value: string;
  label: string;
  Content: ComponentType;
  /** Which captures have it; by default all. Of tabs with one value, the first that fits counts. */
  when?: (capture: CaptureFacts) => boolean;
}

const SUMMARY: Tab = { value: 'summary', label: 'Summary', Content: SummaryTab };

const TABS: readonly Tab[] = [
  { ...SUMMARY, Content: CallsSummary, when: hasCallTree },
  { ...SUMMARY, Content: TraceSummary, when: hasTrace },
  SUMMARY,
  { value: 'functions', label: 'Functions', Content: FunctionsTab, when: hasTrace },
  { value: 'cache', label: 'Cache', Content: CacheTab, when: hasTrace },
  { value: 'addresses', label: 'Addresses', Content: AddressesTab, when: hasTrace },
  { value: 'instructions', label: 'Instructions', Content: InstructionsTab, when: hasTrace },
  { value: 'callgraph', label: 'Callgraph', Content: CallgraphTab, when: hasCallTree },
  { value: 'inlined', label: 'Inlined Functions', Content: InlinedTab, when: hasCallTree },
  { value: 'timeline', label: 'Timeline', Content: TimelineTab },
  { value: 'metrics', label: 'Metrics', Content: MetricsTab },
  { value: 'memory', label: 'Memory', Content: MemoryTab, when: ({ type }) => type === 'timing' },
  { value: 'locks', label: 'Locks', Content: LocksTab, when: ({ type }) => type === 'timing' },
  { value: 'compare', label: 'Compare', Content: CompareTab },
  { value: 'sql', label: 'SQL', Content: SqlTab },
];

export function tabsOf(capture: CaptureFacts): readonly [Tab, ...Tab[]] {
  const fitting = TABS.filter(({ when }) => when?.(capture) ?? true);
  const [first = SUMMARY, ...rest] = fitting.filter(
    (tab) => fitting.find(({ value }) => value === tab.value) === tab,
  );
  return [first, ...rest];
}
