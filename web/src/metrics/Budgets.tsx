// Budgets in a file, as `tickscope check` reads them: opened, judged, drawn and saved.
import { useRef, useState } from 'preact/hooks';
import { captureUrl, fetchView, messageOf, readTable, request } from '../api/client';
import { useLoad, useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { parseBudget } from '../graph/BudgetField';
import { reveal, store, update, useSetting, useStore } from '../state/store';
import { Table } from '../table/Table';
import { Card } from '../ui/Card';
import { download } from '../ui/export';
import { IconButton } from '../ui/Icon';
import { encodeChosen, MEASURES, type Chosen } from './chosen';

/** A line as the server writes it. */
const LINE =
  /^(?<name>.*) (?<sign>[<>]=?) (?<limit>[^<>]*?)(?:\s+of\s+(?<of>\S+))?(?:\s+in\s+(?<process>[^<>]*))? (?<statistic>\S+)$/s;

/** A name in the quotes of a budget, with octal escapes, if a line would not keep it as it is. */
function quoted(name: string, unsafe: RegExp): string {
  if (!unsafe.test(name)) return name;
  const octal = (sign: string) => `\\${sign.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `"${name
    .replace(/[\\"]/g, '\\$&')
    .replace(/\n/g, '\\n')
    .replace(/[\r\t<>]/g, octal)}"`;
}

const writtenName = (name: string) => quoted(name, /^$|^[#\s]|\s$|[\r\n]/);
const writtenProcess = (name: string) => quoted(name, /^$|^\s|\s$|[\r\n\t<>]/);

async function judge(file: BodyInit, signal?: AbortSignal): Promise<TableData> {
  const query = new URLSearchParams({ 'process-id': store.get().processes.join() });
  const url = captureUrl(`budgets?${query.toString()}`);
  return readTable(await request(url, { method: 'POST', body: file, signal }));
}

/** A bare number is milliseconds in the field, but a counter's limit in a file. */
function limitOf({ kind, budget }: Chosen): string {
  const value = parseBudget(budget, kind === 'counter' ? 'steps' : 'bars');
  return kind === 'counter' ? String(value) : `${Number(value) / 1e6} ms`;
}

/** The word that follows "of" in a line. */
function measureOf({ kind, measure }: Chosen): string {
  return kind.startsWith('gpu') ? kind : measure;
}

/** The opened lines, with the limits that the graphs now have, and then the other
 * graphs'. While several processes are visible, a new line names its process. */
function fileOf(opened: string, chosen: readonly Chosen[], processes: readonly Row[]): string {
  const visible = processes.filter((row) => row.visible);
  const nameOf = (graph: Chosen) => visible.find((row) => row.process_id === graph.processId)?.name;
  const processOf = (graph: Chosen) => {
    const namesakes = processes.filter(({ name }) => name === nameOf(graph));
    const place = namesakes.filter((row) => Number(row.process_id) <= graph.processId).length;
    return writtenProcess(`${nameOf(graph) ?? ''}${namesakes.length > 1 ? `[${place}]` : ''}`);
  };
  const lineOf = (graph: Chosen, sign: string, process?: string, statistic?: string) => {
    const of = measureOf(graph) !== 'duration' && `of ${measureOf(graph)}`;
    const words = [sign, limitOf(graph), of, process && `in ${process}`, statistic];
    return [writtenName(graph.name), ...words].filter(Boolean).join(' ');
  };
  const unused = new Set(chosen.filter((graph) => graph.budget && nameOf(graph) !== undefined));
  const lines = opened.split('\n').flatMap((line) => {
    const {
      name = '',
      sign = '',
      of = 'duration',
      process,
      statistic,
    } = LINE.exec(line)?.groups ?? {};
    const graph = [...unused].find(
      (each) =>
        [writtenName(each.name), `"${each.name}"`].includes(name) &&
        sign.startsWith('<') &&
        measureOf(each) === of.toLowerCase() &&
        [undefined, writtenProcess(String(nameOf(each) ?? '')), processOf(each)].includes(process),
    );
    if (graph) unused.delete(graph);
    return graph ? lineOf(graph, sign, process, statistic) : line || [];
  });
  const added = [...unused].map((graph) =>
    visible.length > 1 ? lineOf(graph, '<=', processOf(graph), 'max') : lineOf(graph, '<='),
  );
  return [...lines, ...added].map((line) => `${line}\n`).join('');
}

function useFile(opened: string, chosen: readonly Chosen[]): string {
  return fileOf(opened, chosen, useView('processes').data?.rows ?? []);
}

/** One for each metric that has an upper limit. */
function graphsOf(rows: readonly Row[]): Chosen[] {
  const graphs = new Map<string, Chosen>();
  for (const { budget, statistic, pattern, kind: given, process_id: processId } of rows) {
    const line = LINE.exec(`${budget} ${statistic}`)?.groups ?? {};
    const { sign = '', limit = '' } = line;
    const name = String(pattern);
    const of = line.of?.toLowerCase();
    const kind =
      of === 'gpu-event' || of === 'gpu-work' ? of : given === 'event' ? given : 'counter';
    const measure = MEASURES.find(({ value }) => value === of)?.value ?? 'duration';
    const key = `${processId} ${kind} ${name}`;
    if (typeof processId !== 'number' || sign.startsWith('>') || graphs.has(key)) continue;
    graphs.set(key, { processId, kind, name, measure, budget: limit });
  }
  return [...graphs.values()];
}

async function openFile(file: File): Promise<void> {
  const { rows } = await judge(file);
  const graphs = graphsOf(rows);
  const hidden = (await fetchView('processes')).rows.filter(({ visible }) => !visible);
  const needed = hidden.flatMap(
    ({ process_id: id }) => graphs.find(({ processId }) => processId === id)?.processId ?? [],
  );
  const settings = {
    'metrics.budgets': rows.map(({ budget, statistic }) => `${budget} ${statistic}`).join('\n'),
    'metrics.shown': encodeChosen(graphs),
  };
  update({ settings, processes: [...store.get().processes, ...needed] }, 'push');
}

export function BudgetButtons({ chosen }: { chosen: readonly Chosen[] }) {
  const input = useRef<HTMLInputElement>(null);
  const [failure, setFailure] = useState('');
  const text = useFile(useSetting('metrics.budgets', '')[0], chosen);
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
  const text = useFile(opened, chosen);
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
