// Shows loaded data, with its progress, or why there is none.
import type { ComponentChildren } from 'preact';
import { Failure, Progress } from '../ui/Notice';
import type { Loadable } from './hooks';

interface LoadedProps<T> {
  from: Loadable<T>;
  children: (data: T) => ComponentChildren;
}

/** <Loaded from={useView('threads')}>{(data) => ...}</Loaded>. It is a .panel. */
export function Loaded<T>({ from, children }: LoadedProps<T>) {
  return (
    <div class="panel" aria-busy={from.loading}>
      {from.error !== undefined && <Failure message={from.error} onRetry={from.retry} />}
      {from.data !== undefined && children(from.data)}
      {from.loading && <Progress onCancel={from.cancel} />}
    </div>
  );
}
