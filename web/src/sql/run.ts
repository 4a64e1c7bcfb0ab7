// Runs a statement on the server, and links its rows to the timeline.
import { openCapture } from '../api/captures';
import { captureUrl, request } from '../api/client';
import type { Row, TableData } from '../api/types';
import type { Selection } from '../state/selection';
import { functionLink, timedLink } from '../table/links';

export interface Answer {
  table: TableData;
  elapsedNs: number;
}

/** An integer that a double can't hold, such as a kernel address, keeps its digits as text. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? '';
  return typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
    ? source
    : value;
}

export async function runSql(sql: string, rowLimit: string, signal: AbortSignal): Promise<Answer> {
  const startMs = performance.now();
  const url = captureUrl(`sql?limit=${rowLimit}`);
  const text = await (await request(url, { method: 'POST', body: sql, signal })).text();
  const elapsedNs = (performance.now() - startMs) * 1e6;
  const table = JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined) as TableData;
  return { table, elapsedNs };
}

/** SQL's times are absolute, and the viewer's start with the capture. */
export function sqlLink(row: Row): Selection | null {
  const start = String(row.start);
  const kind = row.event_id != null ? 'event' : row.state != null ? 'state' : null;
  if (!kind || !/^\d+$/.test(start)) return functionLink(row);
  return timedLink(kind)({ ...row, start: Number(BigInt(start) - BigInt(openCapture().origin)) });
}
