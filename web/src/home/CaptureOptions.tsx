// The options of each kind of capture.
import { useState } from 'preact/hooks';
import { FunctionSelector } from '../lists/FunctionSelector';
import { Dropdown, Segmented } from '../ui/Choice';
import type { Access } from './access';
import { Field, Switch } from './fields';
import type { Change, CustomSettings, FormOption, Settings } from './settings';

export interface OptionsProps {
  settings: Settings;
  change: Change;
  pid: number | null;
  access: Access;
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

export function TimingOptions(props: OptionsProps) {
  const { settings, change, access } = props;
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
      <Switch
        label="CPU samples"
        cost={access.allows('perf') ? 'about 1% at 1000 Hz' : 'at most 250 Hz without privileges'}
        {...flag(props, 'samples')}
      />
      {settings.samples && <Field label="Rate, in Hz" {...text(props, 'sampleRate')} />}
      <Switch
        label="Stacks on switches"
        cost={
          access.allows('bpf') ? 'about 1 µs a switch' : 'only of long waits without privileges'
        }
        {...flag(props, 'switchStacks')}
      />
      <Switch
        label="Tracked functions, brackets"
        cost="about 30 ns a call of those"
        {...flag(props, 'lists')}
      />
    </>
  );
}

function ExclusionSwitch(props: OptionsProps) {
  return (
    <Switch label="Exclusion list" cost="saves about 30 ns a call" {...flag(props, 'exclusions')} />
  );
}

const ON_BEGIN_CAPTURE = { value: 'program', label: 'Next call to PIXBeginCapture' } as const;
const SUMMARY_BEGINNINGS = [{ value: 'now', label: 'From now on' }, ON_BEGIN_CAPTURE] as const;

export function SummaryOptions(props: OptionsProps) {
  const { settings, change } = props;
  return (
    <>
      <p class="muted">Counts and times every call of every function, for about 30 ns a call.</p>
      <Dropdown
        label="What to capture"
        options={SUMMARY_BEGINNINGS}
        value={settings.summaryBegins}
        onChange={(summaryBegins) => change({ summaryBegins })}
      />
      {settings.summaryBegins === 'now' ? (
        <Field label="Duration" placeholder="until stopped" {...text(props, 'summaryLength')} />
      ) : (
        <Field label="Timeout" {...text(props, 'timeout')} />
      )}
      <ExclusionSwitch {...props} />
    </>
  );
}

const BEGINNINGS = [
  { value: 'function', label: 'Next call of a function' },
  ON_BEGIN_CAPTURE,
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

const LACKING = 'needs privileges';

type PlainProps = Omit<OptionsProps, 'pid'>;

function PlainControl({ option, settings, change, access }: PlainProps & { option: FormOption }) {
  const { name, control, label, hint } = option;
  const set = (to: string | boolean) => change({ [name]: to });
  const value = String(settings[name] ?? '');
  if (!access.allows(option.access)) {
    return control === 'switch' ? (
      <Switch label={label} cost={LACKING} checked={false} disabled onChange={set} />
    ) : (
      <Field label={label} placeholder={LACKING} value="" disabled onInput={set} />
    );
  }
  if (control === 'switch') {
    return (
      <Switch label={label} cost={hint ?? ''} checked={settings[name] === true} onChange={set} />
    );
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
      {props.access.cure && (
        <details>
          <summary>How to get privileges</summary>
          <aside>{props.access.cure}</aside>
        </details>
      )}
    </>
  );
}
