// The composite counters that the user has added as columns.
import type { Options } from '../api/client';
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { usePreference } from '../state/preferences';

export type CompositeRow = ViewRow<
  'composite-counters',
  'composite' | 'title' | 'counters' | 'recorded'
>;

export function useChosenComposites() {
  return usePreference<readonly string[]>('composites', []);
}

/** The option that adds those of them that this capture has. */
export function useCompositeOption(): Options {
  const [chosen] = useChosenComposites();
  const { data } = useView<CompositeRow>(chosen.length ? 'composite-counters' : null);
  const added = data?.rows.filter(
    ({ composite, recorded }) => recorded && chosen.includes(composite),
  );
  return { composite: added?.map(({ composite }) => composite) };
}
