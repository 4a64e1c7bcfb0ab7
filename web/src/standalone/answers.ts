// Stands in for the server, so that the viewer's components work unchanged in an exported page.
import type { TableData } from '../api/types';
import { TRACKS, type TrackName } from '../timeline/tracks';
import { emptyTable, readTable } from './tables';
import { drawTrack } from './tiles';

type Answer = (options: URLSearchParams) => Promise<TableData<unknown>>;

async function answerTimeline(options: URLSearchParams): Promise<TableData<unknown>> {
  const time = (name: string) => parseFloat(options.get(name) ?? '0');
  const range = { from: time('from'), to: time('to') };
  const rows = [];
  for (const track of Object.keys(TRACKS) as TrackName[]) {
    for (const lane of options.get(track)?.split(',').map(Number) ?? []) {
      rows.push(...(await drawTrack({ track, lane }, range, time('resolution'))));
    }
  }
  return { ...emptyTable(), rows };
}

async function answerFunctionFacts(options: URLSearchParams): Promise<TableData<unknown>> {
  const functions = await readTable('functions');
  const id = Number(options.get('function-id'));
  return { ...functions, rows: functions.rows.filter((row) => row.function_id === id) };
}

/** Any other view is the table of its name. */
const ANSWERS: Readonly<Record<string, Answer>> = {
  timeline: answerTimeline,
  'function-facts': answerFunctionFacts,
  explain: (options) => readTable(`explain ${options.get('event-id')}`),
  stacks: (options) => readTable(`stacks ${options.get('source')} ${options.get('event-id')}`),
};

export async function answer(url: string): Promise<Response> {
  const [, view = '', query] = /views\/([\w-]+)\?(.*)/.exec(url) ?? [];
  const options = new URLSearchParams(query);
  const table = await (ANSWERS[view]?.(options) ?? readTable(view));
  const rows = table.rows.slice(0, Number(options.get('limit')) || undefined);
  return new Response(JSON.stringify({ ...table, rows }));
}
