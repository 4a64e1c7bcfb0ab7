// What the user has chosen for captures, and the options of `record` that this amounts to.
import { preference, usePreference } from '../state/preferences';
import type { Asked, CaptureType } from './live';

export type TimingMode = 'immediate' | 'continuous' | 'flight';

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
  gpu: false,
  gpuMemory: false,
  fileIo: false,
  memory: false,
  stacksForAll: false,
  despiteSeccomp: false,
  scope: '',
  symbolPaths: '',
  summaryLength: '2s',
  modules: '',
  counters: '',
  begins: 'function' as 'function' | 'program',
  function: '',
  slowerThan: '',
  timeout: '30s',
};

export type Settings = typeof DEFAULTS;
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
    gpu: settings.gpu,
    'gpu-memory': settings.gpuMemory,
    'file-io': settings.fileIo,
    memory: settings.memory,
    'stacks-for-all': settings.stacksForAll,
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

export function optionsOf(settings: Settings): Asked {
  const { type } = settings;
  const hooksAll = type === 'summary' || type === 'callgraph';
  return {
    type: type !== 'timing' && type,
    ...(type === 'timing' && timingOptions(settings)),
    ...(type === 'summary' && { duration: settings.summaryLength }),
    ...((type === 'callgraph' || type === 'instructions') && listeningOptions(settings)),
    ...(hooksAll && { module: settings.modules, pmc: settings.counters }),
    'saved-lists': type !== 'instructions' && settings.lists,
    'despite-seccomp': settings.despiteSeccomp,
    scope: settings.scope,
    'symbol-path': settings.symbolPaths,
  };
}
