// The rows of Home's forms.
import type { ComponentChildren } from 'preact';

interface FieldProps {
  label: string;
  value: string;
  onInput: (value: string) => void;
  placeholder?: string;
  /** One value on each line. */
  lines?: boolean;
  disabled?: boolean;
  /** Follows the input. */
  children?: ComponentChildren;
}

export function Field(props: FieldProps) {
  const { label, value, onInput, placeholder, lines, disabled, children } = props;
  const shared = {
    value,
    placeholder,
    disabled,
    spellcheck: false,
    class: 'mono',
    'aria-label': label,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  return (
    <div class="field">
      <span class="muted">{label}</span>
      {lines ? <textarea rows={2} {...shared} /> : <input type="text" {...shared} />}
      {children}
    </div>
  );
}

interface SwitchProps {
  label: string;
  /** A word on what it costs the title. */
  cost: string;
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}

export function Switch({ label, cost, checked, disabled, onChange }: SwitchProps) {
  return (
    <div class="switch">
      <label>
        <input
          type="checkbox"
          checked={checked}
          disabled={disabled}
          onChange={() => onChange(!checked)}
        />
        {label}
      </label>
      <span class="muted">{cost}</span>
    </div>
  );
}
