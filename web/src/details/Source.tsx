// A source file with its samples per line, in a dialog.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { during } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { ViewRow } from '../api/types';
import { Observable, useObservable } from '../state/observable';
import { useStore } from '../state/store';
import { Dialog } from '../ui/Dialog';
import { formatCount } from '../ui/format';
import { Banner } from '../ui/Notice';
import { useSize } from '../ui/size';

export type SourcePlace = Pick<ViewRow<'function-facts'>, 'file' | 'file_id' | 'line'>;

type LineRow = ViewRow<'source', 'line' | 'exclusive' | 'inclusive'>;

const LINE_HEIGHT_PX = 18;

function Lines({ rows, marked }: { rows: readonly LineRow[]; marked: number | null }) {
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [scroll, setScroll] = useState(0);
  useLayoutEffect(() => {
    const place = rows.findIndex(({ line }) => line >= (marked ?? 0));
    scroller.current?.scrollTo(0, place * LINE_HEIGHT_PX - height / 3);
  }, [rows, marked, height]);

  const most = rows.reduce((high, { inclusive }) => Math.max(high, inclusive), 1);
  const first = Math.floor(scroll / LINE_HEIGHT_PX);
  const heat = (count: number) => ({ '--heat': `${(100 * count) / most}%` });
  return (
    <div
      ref={scroller}
      class="scroll mono"
      tabIndex={0}
      aria-label="Lines"
      onScroll={(event) => setScroll(event.currentTarget.scrollTop)}
    >
      <div style={{ height: rows.length * LINE_HEIGHT_PX, paddingTop: first * LINE_HEIGHT_PX }}>
        {rows.slice(first, first + height / LINE_HEIGHT_PX + 2).map((row) => (
          <div
            key={row.line}
            class="source-line"
            style={{ height: LINE_HEIGHT_PX }}
            aria-current={row.line === marked}
          >
            {[row.inclusive, row.exclusive].map((count, column) => (
              <span key={column} class="number source-count" style={heat(count)}>
                {count > 0 && formatCount(count)}
              </span>
            ))}
            <span class="number muted">{row.line}</span>
            <code>{row.text}</code>
          </div>
        ))}
      </div>
    </div>
  );
}

function Source({ file, file_id, line, onClose }: SourcePlace & { onClose: () => void }) {
  const range = useStore((state) => state.range);
  const source = useView<LineRow>('source', { 'file-id': file_id, ...during(range) });
  return (
    <Dialog title={file ?? 'Source'} width={1040} height={760} onClose={onClose}>
      <div class="source-line source-head">
        <span class="number">Inclusive</span>
        <span class="number">Exclusive</span>
        <span class="number">Line</span>
        <span>
          Samples of the visible processes, in the {range ? 'selected range' : 'whole capture'}
        </span>
      </div>
      <Loaded from={source}>
        {({ rows, notes }) => (
          <>
            {notes.length > 0 && <Banner>{notes.join(' ')}</Banner>}
            <Lines rows={rows} marked={line} />
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

export const shownSource = new Observable<SourcePlace | null>(null);

/** Rendered once, by the Workspace. */
export function SourceHost() {
  const place = useObservable(shownSource);
  return place && <Source {...place} onClose={() => shownSource.set(null)} />;
}

export function SourceLink({ file, file_id, line }: SourcePlace) {
  return (
    <button class="link source-link" onClick={() => shownSource.set({ file, file_id, line })}>
      <span class="clip">{file?.split('/').at(-1)}</span>
      {line !== null && <span>:{line}</span>}
    </button>
  );
}
