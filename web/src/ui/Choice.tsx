// Ways to pick one of a few: tabs, a segmented switch, a drop-down list.
import { useLayoutEffect, useRef } from 'preact/hooks';
import { useSize } from './size';

export interface Option<Value extends string> {
  value: Value;
  label: string;
}

interface ChoiceProps<Value extends string> {
  label: string;
  options: readonly Option<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}

const ARROW_STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

const LOOKS = {
  tabs: { group: 'tablist', item: 'tab', state: 'aria-selected' },
  segmented: { group: 'radiogroup', item: 'radio', state: 'aria-checked' },
} as const;

function ButtonRow<Value extends string>(props: ChoiceProps<Value> & { look: keyof typeof LOOKS }) {
  const { label, options, value, onChange, look } = props;
  const { group, item, state } = LOOKS[look];
  const row = useRef<HTMLDivElement>(null);
  const { width } = useSize(row);
  useLayoutEffect(() => {
    if (!row.current || row.current.scrollWidth <= row.current.clientWidth) return;
    row.current.querySelector(`[${state}=true]`)?.scrollIntoView({ block: 'nearest' });
  }, [state, value, width]);
  const onKeyDown = (event: KeyboardEvent & { currentTarget: HTMLElement }) => {
    const step = ARROW_STEPS[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const current = options.findIndex((option) => option.value === value);
    const index = (current + step + options.length) % options.length;
    event.currentTarget.querySelectorAll('button')[index]?.focus();
    onChange(options[index]?.value ?? value);
  };
  return (
    <div ref={row} class={look} role={group} aria-label={label} onKeyDown={onKeyDown}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          role={item}
          {...{ [state]: option.value === value }}
          tabIndex={option.value === value ? 0 : -1}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </div>
  );
}

/** Goes inside a .toolbar. */
export function Tabs<Value extends string>(props: ChoiceProps<Value>) {
  return <ButtonRow look="tabs" {...props} />;
}

export function Segmented<Value extends string>(props: ChoiceProps<Value>) {
  return <ButtonRow look="segmented" {...props} />;
}

/** `onApproach` is called when the pointer or the focus comes to it, so options can be loaded. */
export function Dropdown<Value extends string>(
  props: ChoiceProps<Value> & { onApproach?: () => void },
) {
  const { label, options, value, onChange, onApproach } = props;
  return (
    <select
      aria-label={label}
      title={label}
      onFocus={onApproach}
      onPointerEnter={onApproach}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value as Value)}
    >
      {options.map((option) => (
        <option key={option.value} value={option.value}>
          {option.label}
        </option>
      ))}
    </select>
  );
}
