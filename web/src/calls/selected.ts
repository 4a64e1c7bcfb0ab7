// The function that the selection stands for: itself, or that of a call on the timeline.
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { useElement } from '../details/element';
import { useStore } from '../state/store';

export type FunctionFacts = ViewRow<'function-facts', 'function' | 'signature' | 'module'>;

/** Undefined while they load. */
export function useFunctionFacts(id: number | null): FunctionFacts | undefined {
  const facts = useView<FunctionFacts>(id === null ? null : 'function-facts', {
    'function-id': id,
  });
  return facts.loading ? undefined : facts.data?.rows[0];
}

export function useSelectedFunction(): { id: number | null; loading: boolean } {
  const selection = useStore((state) => state.selection);
  const { data, loading } = useElement();
  const ofCall = selection?.kind === 'call' ? data?.rows[0]?.function_id : null;
  return { id: selection?.kind === 'function' ? selection.id : (ofCall ?? null), loading };
}
