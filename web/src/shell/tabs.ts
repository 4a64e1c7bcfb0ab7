// The tabs of a capture, in order. A tab's `value` is its name in the URL.
import type { ComponentType } from 'preact';
import { MetricsTab } from '../metrics/MetricsTab';
import { SqlTab } from '../sql/SqlTab';
import { SummaryTab } from '../summary/SummaryTab';
import { TimelineTab } from './TimelineTab';

export interface Tab {
  value: string;
  label: string;
  Content: ComponentType;
}

export const TABS: readonly [Tab, ...Tab[]] = [
  { value: 'summary', label: 'Summary', Content: SummaryTab },
  { value: 'timeline', label: 'Timeline', Content: TimelineTab },
  { value: 'metrics', label: 'Metrics', Content: MetricsTab },
  { value: 'sql', label: 'SQL', Content: SqlTab },
];
