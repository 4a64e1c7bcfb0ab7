// A call stack. A function's name selects it, and its place opens the source.
import { useState } from 'preact/hooks';
import { useView } from '../api/hooks';
import type { ViewRow } from '../api/types';
import { TrackedBox } from '../lists/Tracking';
import { functionMenu } from '../stacks/function-menu';
import { formatCounted } from '../ui/format';
import { Link } from '../ui/Link';
import { showMenu } from '../ui/Menu';
import { SourceLink } from './Source';

type FrameRow = ViewRow<'call-stack', 'function' | 'module' | 'inlined' | 'kernel'>;

function obstacleTo({ inlined, function_id }: FrameRow): string | undefined {
  if (inlined) return 'It was inlined here, so there is no call to track';
  return function_id === null ? 'Its function is not known' : undefined;
}

/** The kernel's frames are folded, except in a sample, where the innermost is the point. */
export function CallStack({ id, showKernel = false }: { id: number | null; showKernel?: boolean }) {
  const { data, error, loading } = useView<FrameRow>(id === null ? null : 'call-stack', {
    'stack-id': id,
  });
  const [unfolded, setUnfolded] = useState(showKernel);
  if (id === null) {
    return (
      <p class="muted">
        No call stack was recorded. Outside the title, <code>--stacks-for-all</code> records them.
      </p>
    );
  }
  const frames = data?.rows ?? [];
  const own = frames.filter(({ kernel }) => !kernel);
  const shown = unfolded || own.length === 0 ? frames : own;
  return (
    <div class="call-stack" aria-busy={loading}>
      {shown !== frames && own.length < frames.length && (
        <button class="link muted" onClick={() => setUnfolded(true)}>
          {formatCounted(frames.length - own.length, 'frame')} in the kernel
        </button>
      )}
      {own.length > 0 && <p class="muted">Tracked</p>}
      <ol>
        {shown.map((frame, place) => (
          <li
            key={place}
            class={frame.kernel ? 'kernel' : frame.inlined ? 'inlined' : undefined}
            onContextMenu={(event) =>
              frame.function_id !== null && showMenu(event, functionMenu({ ...frame }))
            }
          >
            {!frame.kernel && <TrackedBox name={frame.function} obstacle={obstacleTo(frame)} />}
            <span
              class="mono clip spacer"
              title={`${frame.function}${frame.inlined ? ' (inlined)' : ''}`}
            >
              {frame.function_id === null ? (
                frame.function
              ) : (
                <Link to={{ selection: { kind: 'function', id: frame.function_id } }}>
                  {frame.function}
                </Link>
              )}
            </span>
            <span class="frame-place clip" title={frame.file ?? frame.module}>
              {frame.file_id === null ? frame.module : <SourceLink {...frame} />}
            </span>
          </li>
        ))}
      </ol>
      <p class="muted">{error ?? data?.notes.join(' ')}</p>
    </div>
  );
}
