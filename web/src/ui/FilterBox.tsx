// A text field that narrows a list as one types.
import { Icon } from './Icon';

interface FilterBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  hint?: string;
  autoFocus?: boolean;
}

export function FilterBox({ label, value, onChange, hint, autoFocus }: FilterBoxProps) {
  return (
    <span class="filter-box" title={hint}>
      <Icon name="filter" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        autofocus={autoFocus}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </span>
  );
}
