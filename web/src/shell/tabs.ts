// The tabs of a capture, in order. A tab's `value` is its name in the URL.
import type { ComponentType } from 'preact';
import { TimelineTab } from './TimelineTab';

export interface Tab {
  value: string;
  label: string;
  Content: ComponentType;
}

export const TABS: readonly [Tab, ...Tab[]] = [
  { value: 'timeline', label: 'Timeline', Content: TimelineTab },
];
