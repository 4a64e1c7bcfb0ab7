// Beside the editor: the tables with their columns, and examples.
import { useState } from 'preact/hooks';
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { Tabs } from '../ui/Choice';
import { EXAMPLES } from './examples';

interface SchemaRow {
  table: string;
  column: string;
  type: string;
  help: string | null;
}

interface ReferenceProps {
  onInsert: (word: string) => void;
  onRun: (sql: string) => void;
}

const PAGES = [
  { value: 'schema', label: 'Tables' },
  { value: 'examples', label: 'Examples' },
] as const;

function Schema({ rows, onInsert, onRun }: ReferenceProps & { rows: readonly SchemaRow[] }) {
  const tables = [...new Set(rows.map((row) => row.table))];
  return (
    <div class="scroll sql-reference">
      {tables.map((table) => (
        <details key={table}>
          <summary class="mono">{table}</summary>
          {rows
            .filter((row) => row.table === table)
            .map(({ column, type, help }) => (
              <button
                key={column}
                class="sql-entry"
                title="Insert"
                onClick={() => onInsert(column)}
              >
                <span class="mono">{column}</span>
                <span class="sql-type">{type.toLowerCase()}</span>
                {help && <span class="sql-help">{help}</span>}
              </button>
            ))}
          <button class="link" onClick={() => onRun(`SELECT * FROM ${table} LIMIT 100`)}>
            Show its first rows
          </button>
        </details>
      ))}
    </div>
  );
}

export function Reference(props: ReferenceProps) {
  const [page, setPage] = useState<'schema' | 'examples'>('schema');
  const schema = useLoad('schema', (signal) => fetchTable<SchemaRow>('api/schema', signal));
  return (
    <>
      <div class="toolbar">
        <Tabs label="Reference" options={PAGES} value={page} onChange={setPage} />
      </div>
      {page === 'schema' ? (
        <Loaded from={schema}>{({ rows }) => <Schema rows={rows} {...props} />}</Loaded>
      ) : (
        <div class="scroll sql-reference">
          {EXAMPLES.map(([title, sql]) => (
            <button key={title} class="sql-entry" title={sql} onClick={() => props.onRun(sql)}>
              {title}
            </button>
          ))}
        </div>
      )}
    </>
  );
}
