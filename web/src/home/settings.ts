// What the user has chosen for captures, and the options of `record` that this amounts to.
import { controlLabels } from '../api/advice';
import { fetchTable } from '../api/client';
import { preference, usePreference } from '../state/preferences';
import type { AccessLevel } from './access';
import { homeUrl, type Asked, type CaptureType } from './live';

export type TimingMode = 'immediate' | 'continuous' | 'flight';

/** An option of `record` that gets a plain control, for one kind of capture. */
export interface FormOption {
  name: string;
  type: CaptureType;
  control: 'lines' | 'switch' | 'choice' | null;
  label: string;
  help: string;
  hint: string | null;
  choices: string | null;
  advanced: number;
  access: AccessLevel;
}

export async function fetchForm(signal?: AbortSignal): Promise<readonly FormOption[]> {
  const { rows } = await fetchTable<FormOption>(homeUrl('form'), signal);
  for (const { name, label } of rows) controlLabels.set(name, label);
  return rows;
}

/** Of the controls that are made for their options. */
const DEFAULTS = {
  type: 'timing' as CaptureType,
  mode: 'immediate' as TimingMode,
  moment: '2s',
  ring: '10s',
  trigger: '',
  rearm: '0',
  samples: true,
  sampleRate: '1000',
  switchStacks: true,
  lists: true,
  exclusions: true,
  summaryBegins: 'now' as 'now' | 'program',
  summaryLength: '2s',
  begins: 'function' as 'function' | 'program',
  function: '',
  slowerThan: '',
  timeout: '30s',
};

export type CustomSettings = typeof DEFAULTS;
/** The values of plain controls lie under their options' names. */
export type Settings = CustomSettings & Record<string, string | boolean | undefined>;
export type Change = (change: Partial<Settings>) => void;

const NAME = 'home.settings';

export function currentSettings(): Settings {
  return { ...DEFAULTS, ...preference<Partial<Settings>>(NAME, {}).get() };
}

export function useSettings(): [Settings, Change] {
  const [stored, store] = usePreference<Partial<Settings>>(NAME, {});
  return [{ ...DEFAULTS, ...stored }, (change) => store({ ...stored, ...change })];
}

function timingOptions(settings: Settings): Asked {
  const { mode, ring, trigger, rearm } = settings;
  return {
    duration: mode === 'immediate' && settings.moment,
    ...(mode === 'flight' && { ring, trigger, rearm: rearm !== '0' && rearm }),
    'sample-rate': settings.samples
      ? settings.sampleRate !== DEFAULTS.sampleRate && settings.sampleRate
      : 0,
    'no-switch-stacks': !settings.switchStacks,
  };
}

function listeningOptions(settings: Settings): Asked {
  const byFunction = settings.begins === 'function';
  return {
    function: byFunction && settings.function,
    'slower-than': byFunction && settings.type === 'callgraph' && settings.slowerThan,
    'on-begin-capture': !byFunction,
    timeout: settings.timeout !== DEFAULTS.timeout && settings.timeout,
  };
}

function summaryOptions(settings: Settings): Asked {
  if (settings.summaryBegins === 'now') return { duration: settings.summaryLength };
  return listeningOptions({ ...settings, begins: 'program' });
}

export function optionsOf(settings: Settings, form: readonly FormOption[]): Asked {
  const { type } = settings;
  const plain = form.filter((option) => option.type === type);
  return {
    type: type !== 'timing' && type,
    ...(type === 'timing' && timingOptions(settings)),
    ...(type === 'summary' && summaryOptions(settings)),
    ...((type === 'callgraph' || type === 'instructions') && listeningOptions(settings)),
    'saved-lists':
      type === 'timing' ? settings.lists : type !== 'instructions' && settings.exclusions,
    ...Object.fromEntries(plain.map(({ name }) => [name, settings[name]])),
  };
}
