// One entry in a drop-down list of the panel under the timeline.
import type { ComponentType } from 'preact';
import type { Options } from '../api/client';

export interface KindProps {
  /** The options `from` and `to`; none for the whole capture. */
  within: Options;
}

export interface Kind {
  /** Its name in the URL. */
  value: string;
  label: string;
  /** Its controls join the panel's own row if they are in a ui/Toolbar, as a Table's are. */
  Content: ComponentType<KindProps>;
}

export type Kinds = readonly [Kind, ...Kind[]];
