// The options of each kind of capture.
import { useState } from 'preact/hooks';
import { FunctionSelector } from '../lists/FunctionSelector';
import { Dropdown, Segmented } from '../ui/Choice';
import { Field, Switch } from './fields';
import type { Change, CustomSettings, FormOption, Settings } from './settings';

export interface OptionsProps {
  settings: Settings;
  change: Change;
  pid: number | null;
}

type KeyOf<T> = {
  [K in keyof CustomSettings]: T extends CustomSettings[K] ? K : never;
}[keyof CustomSettings];

function text({ settings, change }: OptionsProps, key: KeyOf<string>) {
  return { value: settings[key], onInput: (value: string) => change({ [key]: value }) };
}

function flag({ settings, change }: OptionsProps, key: KeyOf<boolean>) {
  return { checked: settings[key], onChange: (checked: boolean) => change({ [key]: checked }) };
}

const MODES = [
  { value: 'immediate', label: 'Immediate' },
  { value: 'continuous', label: 'Continuous' },
  { value: 'flight', label: 'Flight recorder' },
] as const;

const MODE_WORDS = {
  immediate: 'Records for a moment, and opens the result.',
  continuous: 'Records until you stop it. Drag over the green stretch to open any part of it.',
  flight: 'Keeps the last stretch in memory, and saves it when an event runs over its time.',
};

const SOURCES = [
  ['switchStacks', 'Stacks on switches', 'about 1 µs a switch'],
  ['lists', 'Tracked functions, brackets', 'about 30 ns a call of those'],
] as const;

export function TimingOptions(props: OptionsProps) {
  const { settings, change } = props;
  const { mode } = settings;
  return (
    <>
      <Segmented
        label="Mode"
        options={MODES}
        value={mode}
        onChange={(to) => change({ mode: to })}
      />
      <p class="muted">{MODE_WORDS[mode]}</p>
      {mode === 'immediate' && <Field label="Duration" {...text(props, 'moment')} />}
      {mode === 'flight' && (
        <>
          <Field label="Keep the last" {...text(props, 'ring')} />
          <Field label="Trigger" placeholder="Frame *>20ms" {...text(props, 'trigger')} />
          <Field label="Re-arm, times" {...text(props, 'rearm')} />
        </>
      )}
      <Switch label="CPU samples" cost="about 1% at 1000 Hz" {...flag(props, 'samples')} />
      {settings.samples && <Field label="Rate, in Hz" {...text(props, 'sampleRate')} />}
      {SOURCES.map(([key, label, cost]) => (
        <Switch key={key} label={label} cost={cost} {...flag(props, key)} />
      ))}
    </>
  );
}

function ExclusionSwitch(props: OptionsProps) {
  return (
    <Switch label="Exclusion list" cost="saves about 30 ns a call" {...flag(props, 'exclusions')} />
  );
}

export function SummaryOptions(props: OptionsProps) {
  return (
    <>
      <p class="muted">Counts and times every call of every function, for about 30 ns a call.</p>
      <Field label="Duration" placeholder="until stopped" {...text(props, 'summaryLength')} />
      <ExclusionSwitch {...props} />
    </>
  );
}

const BEGINNINGS = [
  { value: 'function', label: 'Next call of a function' },
  { value: 'program', label: 'Next call to PIXBeginCapture' },
] as const;

function Beginning(props: OptionsProps) {
  const { settings, change, pid } = props;
  const [selecting, setSelecting] = useState(false);
  return (
    <>
      <Dropdown
        label="What to capture"
        options={BEGINNINGS}
        value={settings.begins}
        onChange={(begins) => change({ begins })}
      />
      {settings.begins === 'function' && (
        <Field label="Function" {...text(props, 'function')}>
          <button type="button" disabled={pid === null} onClick={() => setSelecting(true)}>
            Select…
          </button>
        </Field>
      )}
      <Field label="Timeout" {...text(props, 'timeout')} />
      {selecting && pid !== null && (
        <FunctionSelector
          single
          source={{ pid }}
          onChoose={([chosen = '']) => change({ function: chosen })}
          onClose={() => setSelecting(false)}
        />
      )}
    </>
  );
}

export function CallgraphOptions(props: OptionsProps) {
  return (
    <>
      <p class="muted">Every call below one call, and all that other threads did meanwhile.</p>
      <Beginning {...props} />
      {props.settings.begins === 'function' && (
        <Field label="Slower than" placeholder="any call" {...text(props, 'slowerThan')} />
      )}
      <ExclusionSwitch {...props} />
    </>
  );
}

export function InstructionOptions(props: OptionsProps) {
  return (
    <>
      <p class="muted">
        Every instruction and memory access of one call, which runs slower for it.
      </p>
      <Beginning {...props} />
    </>
  );
}

type PlainProps = Omit<OptionsProps, 'pid'>;

function PlainControl({ option, settings, change }: PlainProps & { option: FormOption }) {
  const { name, control, label, hint } = option;
  const set = (to: string | boolean) => change({ [name]: to });
  const value = String(settings[name] ?? '');
  if (control === 'switch') {
    const cost = [hint, option.privileged && 'needs privileges'].filter(Boolean).join('; ');
    return <Switch label={label} cost={cost} checked={settings[name] === true} onChange={set} />;
  }
  if (control === 'choice') {
    const choices = ['', ...(option.choices?.split('|') ?? [])].map((choice) => ({
      value: choice,
      label: `${label}: ${choice || 'default'}`,
    }));
    return <Dropdown label={label} options={choices} value={value} onChange={set} />;
  }
  return (
    <Field
      label={label}
      lines={control === 'lines'}
      placeholder={hint ?? ''}
      value={value}
      onInput={set}
    />
  );
}

/** The options that `record` declares for this kind of capture. */
export function PlainOptions({ form, ...props }: PlainProps & { form: readonly FormOption[] }) {
  const controls = (advanced: boolean) =>
    form
      .filter((option) => option.type === props.settings.type && !!option.advanced === advanced)
      .map((option) => (
        <div key={option.name} title={option.help}>
          <PlainControl option={option} {...props} />
        </div>
      ));
  return (
    <>
      {controls(false)}
      <details>
        <summary>Advanced</summary>
        <div class="home-form">{controls(true)}</div>
      </details>
    </>
  );
}
