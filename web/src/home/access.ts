// What the kernel lets this viewer's captures have, as "tickscope doctor" finds it.
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { homeUrl } from './live';

const LEVELS = ['none', 'perf', 'bpf'] as const;

export type AccessLevel = (typeof LEVELS)[number];

interface Check {
  check: string;
  ok: boolean;
  detail: string;
  cure: string | null;
}

export interface Access {
  allows: (level: AccessLevel) => boolean;
  /** How to get all of it, if some is lacking. */
  cure: string | null;
}

export function useChecks() {
  return useLoad('', (signal) => fetchTable<Check>(homeUrl('doctor'), signal));
}

/** Everything is allowed until the checks say otherwise. */
export function useAccess(): Access {
  const found = useChecks().data?.rows.find(({ check }) => check === 'access');
  const place = found ? LEVELS.findIndex((level) => level === found.detail) : LEVELS.length;
  return { allows: (level) => LEVELS.indexOf(level) <= place, cure: found?.cure ?? null };
}
