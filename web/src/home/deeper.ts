// From a function in a capture, to a deeper capture of it in the running title.
import { openCapture } from '../api/captures';
import { fetchView } from '../api/client';
import type { FunctionFacts } from '../calls/selected';
import type { NamedFunction } from '../stacks/function-menu';
import type { MenuItem } from '../ui/Menu';
import { live, refresh, showTrouble, startCapture } from './live';
import { currentSettings, fetchForm, optionsOf } from './settings';

function baseName(path: string | null | undefined): string | undefined {
  return path?.split('/').at(-1);
}

async function capture(type: 'callgraph' | 'instructions', id: number, slowerThan: string) {
  const { executable, counters } = openCapture();
  const facts = await fetchView<FunctionFacts>('function-facts', { 'function-id': id });
  await refresh();
  const running = live.get();
  const name = baseName(executable) ?? 'the title';
  if (!running?.running || ![baseName(running.program), running.title].includes(name)) {
    throw new Error(`${name} is not connected; launch it or attach to it on the Home page`);
  }
  const { signature, function: plain = '' } = facts.rows[0] ?? {};
  const settings = currentSettings();
  const asked = optionsOf(
    {
      ...settings,
      type,
      begins: 'function',
      function: signature || plain,
      slowerThan,
      pmc: counters ?? settings.pmc,
    },
    await fetchForm(),
  );
  startCapture(asked, true);
}

/** `slowerThan` is as --slower-than takes it. */
export function captureCallgraph(id: number, slowerThan = ''): void {
  capture('callgraph', id, slowerThan).catch(showTrouble);
}

export function deeperItems({ id }: NamedFunction): MenuItem[] {
  return [
    { label: 'Take a callgraph capture', run: () => captureCallgraph(id) },
    {
      label: 'Take an instruction trace',
      run: () => void capture('instructions', id, '').catch(showTrouble),
    },
  ];
}
