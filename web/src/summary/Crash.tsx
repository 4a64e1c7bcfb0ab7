// The signal that the title died of, and the last stack.
import './crash.css';
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { Icon } from '../ui/Icon';

/** A sentence, and then the calls of the stack, innermost first. */
export function CrashNotice({ lines }: { lines: readonly string[] }) {
  const [sentence, ...calls] = lines;
  return sentence === undefined ? null : (
    <section class="crash wide" aria-label="Crash">
      <Icon name="warning" />
      <strong>{sentence}</strong>
      {calls.length > 0 && <pre tabIndex={0}>{calls.join('\n')}</pre>}
    </section>
  );
}

export function Crash() {
  const { data } = useView<ViewRow<'crash', 'text'>>('crash');
  return <CrashNotice lines={data?.rows.map(({ text }) => text) ?? []} />;
}
