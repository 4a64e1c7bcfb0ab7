// The SQL tab: an editor, the answer, and a reference.
import './sql.css';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useCapture } from '../api/captures';
import { useLoad } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { store, useSetting } from '../state/store';
import { Table } from '../table/Table';
import { Dropdown } from '../ui/Choice';
import { formatCount, formatDuration } from '../ui/format';
import { Icon } from '../ui/Icon';
import { keyName, useKeys } from '../ui/keys';
import { Empty } from '../ui/Notice';
import { Split } from '../ui/Split';
import { Editor } from './Editor';
import { EXAMPLES } from './examples';
import { Reference } from './Reference';
import { runSql, sqlLink, type Answer } from './run';

const ROW_LIMITS = [1000, 10_000, 100_000].map((rows) => ({
  value: String(rows),
  label: `At most ${formatCount(rows)} rows`,
}));

const FIRST_TEXT = EXAMPLES[0]?.[1] ?? '';

/** By capture, so that an answer is still there after a look at the timeline. */
const lastAnswers = new Map<number, Answer>();

export function SqlTab() {
  const { id } = useCapture();
  const [sql, setSql] = useSetting('sql.text', FIRST_TEXT);
  const [rowLimit, setRowLimit] = useState('10000');
  const [started, setStarted] = useState<{ sql: string; number: number } | null>(null);
  const editor = useRef<HTMLTextAreaElement>(null);
  const query = useLoad(started && String(started.number), async (signal) => {
    const answer = await runSql(started?.sql ?? '', rowLimit, signal);
    lastAnswers.set(id, answer);
    return answer;
  });

  const run = (text: string) => {
    lastAnswers.delete(id);
    setStarted({ sql: text, number: (started?.number ?? 0) + 1 });
  };
  useEffect(() => {
    // Back has put another statement in the editor.
    const forget = () => {
      if (!started || started.sql === (store.get().settings['sql.text'] ?? FIRST_TEXT)) return;
      lastAnswers.delete(id);
      setStarted(null);
    };
    addEventListener('popstate', forget);
    return () => removeEventListener('popstate', forget);
  }, [id, started]);
  const cancel = () => query.loading && query.cancel();
  const replaceAndRun = (text: string) => {
    setSql(text, 'push');
    run(text);
  };
  const insert = (word: string) => {
    const area = editor.current;
    if (!area) return;
    area.setRangeText(word, area.selectionStart, area.selectionEnd, 'end');
    area.focus();
    setSql(area.value);
  };
  const keys = [
    { keys: ['Ctrl+Enter'], description: 'Run the statement', run: () => run(sql) },
    { keys: ['Escape'], description: 'Cancel it', run: cancel },
  ];
  useKeys('SQL', keys);

  const editorPanel = (
    <>
      <div class="toolbar">
        <button class="primary" title="Ctrl+Enter" onClick={() => run(sql)}>
          <Icon name="play" />
          Run
        </button>
        <button title="Esc" disabled={!query.loading} onClick={cancel}>
          Stop
        </button>
        <Dropdown label="Row limit" options={ROW_LIMITS} value={rowLimit} onChange={setRowLimit} />
        <span class="spacer" />
        <span class="muted clip">
          SQLite, read-only, over all processes. Times are in nanoseconds.
        </span>
      </div>
      <Editor
        areaRef={editor}
        text={sql}
        onChange={setSql}
        onKeyDown={(event) => keys.find((key) => key.keys.includes(keyName(event)))?.run()}
      />
    </>
  );
  const data = started ? (query.loading ? undefined : query.data) : lastAnswers.get(id);
  return (
    <Split
      name="SQL reference"
      side="left"
      initialSize="clamp(300px, 20%, 420px)"
      aside={<Reference onInsert={insert} onRun={replaceAndRun} />}
    >
      <Split name="SQL editor" side="top" initialSize="200px" aside={editorPanel}>
        {started || data ? (
          <Loaded from={{ ...query, data }}>
            {({ table, elapsedNs }) => (
              <Table
                key={elapsedNs}
                name="Answer"
                source={table}
                link={sqlLink}
                forgetsColumns
                emptyText="The statement gave no rows."
                tools={<span class="muted">Answered in {formatDuration(elapsedNs)}</span>}
              />
            )}
          </Loaded>
        ) : (
          <Empty title="Run a statement with Ctrl+Enter">
            A row with event_id, thread_id, start and duration opens on the timeline.
          </Empty>
        )}
      </Split>
    </Split>
  );
}
