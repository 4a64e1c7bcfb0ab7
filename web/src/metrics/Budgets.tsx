// Budgets in a file, as `tickscope check` reads them: opened, judged, drawn and saved.
import { useRef, useState } from 'preact/hooks';
import { captureUrl, messageOf, request } from '../api/client';
import { useLoad } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { parseBudget } from '../graph/BudgetField';
import { reveal, store, update, useSetting, useStore } from '../state/store';
import { Table } from '../table/Table';
import { Card } from '../ui/Card';
import { download } from '../ui/export';
import { IconButton } from '../ui/Icon';
import { encodeChosen, type Chosen } from './chosen';

/** A line as the server writes it: a pattern, a sign, a limit and a statistic. */
const LINE = /^(.*) ([<>]=?) ([^<>]*) (\S+)$/;

async function judge(file: BodyInit, signal?: AbortSignal): Promise<TableData> {
  const query = new URLSearchParams({ 'process-id': store.get().processes.join() });
  const url = captureUrl(`budgets?${query.toString()}`);
  return (await request(url, { method: 'POST', body: file, signal })).json() as Promise<TableData>;
}

/** A bare number is milliseconds in the field, but a counter's limit in a file. */
function limitOf({ kind, budget }: Chosen): string {
  const value = parseBudget(budget, kind === 'event' ? 'bars' : 'steps');
  return kind === 'event' ? `${Number(value) / 1e6} ms` : String(value);
}

/** The opened lines, with the limits that the graphs now have, and then the other graphs'. */
function fileOf(opened: string, chosen: readonly Chosen[]): string {
  const unused = new Set(
    chosen.filter(
      ({ budget, measure, kind }) => budget && measure === 'duration' && !kind.startsWith('gpu'),
    ),
  );
  const lines = opened.split('\n').flatMap((line) => {
    const [, pattern, sign, , statistic] = LINE.exec(line) ?? [];
    const graph = [...unused].find(({ name }) => name === pattern && sign?.startsWith('<'));
    if (graph) unused.delete(graph);
    return graph ? `${pattern} ${sign} ${limitOf(graph)} ${statistic}` : line || [];
  });
  const added = [...unused].map((graph) => `${graph.name} <= ${limitOf(graph)}`);
  return [...lines, ...added].map((line) => `${line}\n`).join('');
}

/** One for each pattern that has an upper limit. */
function graphsOf(rows: readonly Row[]): Chosen[] {
  const graphs = new Map<string, Chosen>();
  for (const { budget, statistic, kind, process_id } of rows) {
    const [, name = '', sign = '', limit = ''] = LINE.exec(`${budget} ${statistic}`) ?? [];
    if (typeof process_id !== 'number' || sign.startsWith('>') || graphs.has(name)) continue;
    const metric = { processId: process_id, name, measure: 'duration', budget: limit } as const;
    graphs.set(name, { ...metric, kind: kind === 'event' ? 'event' : 'counter' });
  }
  return [...graphs.values()];
}

async function openFile(file: File): Promise<void> {
  const { rows } = await judge(file);
  const settings = {
    ...store.get().settings,
    'metrics.budgets': rows.map(({ budget, statistic }) => `${budget} ${statistic}`).join('\n'),
    'metrics.shown': encodeChosen(graphsOf(rows)),
  };
  update({ settings }, 'push');
}

export function BudgetButtons({ chosen }: { chosen: readonly Chosen[] }) {
  const input = useRef<HTMLInputElement>(null);
  const [failure, setFailure] = useState('');
  const text = fileOf(useSetting('metrics.budgets', '')[0], chosen);
  const onChange = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const file = currentTarget.files?.[0];
    setFailure('');
    if (file) openFile(file).catch((error: unknown) => setFailure(messageOf(error)));
    currentTarget.value = '';
  };
  return (
    <>
      {failure && (
        <span class="budget-broken clip" role="alert" title={failure}>
          {failure}
        </span>
      )}
      <input ref={input} type="file" aria-label="File of budgets" hidden onChange={onChange} />
      <button onClick={() => input.current?.click()}>Open budgets…</button>
      <button disabled={!text} onClick={() => download('budgets.txt', new Blob([text]))}>
        Save budgets
      </button>
    </>
  );
}

function verdict({ ok }: Row) {
  return ok === 0 ? <strong class="budget-broken">broken</strong> : ok ? 'kept' : 'no match';
}

function showWorst({ start, duration }: Row): void {
  if (typeof start === 'number') reveal({ from: start, to: start + Math.max(1, Number(duration)) });
}

export function BudgetsCard({ chosen }: { chosen: readonly Chosen[] }) {
  const [opened, setOpened] = useSetting('metrics.budgets', '');
  const processes = useStore((state) => state.processes.join());
  const text = fileOf(opened, chosen);
  const verdicts = useLoad(opened ? `${processes} ${text}` : null, (signal) => judge(text, signal));
  if (!opened) return null;
  const tools = (
    <>
      <span class="spacer" />
      <IconButton icon="close" label="Close the budgets" onClick={() => setOpened('', 'push')} />
    </>
  );
  return (
    <Card title="Budgets" class="budgets" tools={tools}>
      <Loaded from={verdicts}>
        {(rows) => (
          <Table
            name="Budgets"
            source={rows}
            cells={{ ok: verdict }}
            onActivate={showWorst}
            compact
          />
        )}
      </Loaded>
    </Card>
  );
}
