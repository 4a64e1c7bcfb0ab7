// A text field that narrows a list as one types.
import type { Ref } from 'preact';
import { Icon } from './Icon';

interface FilterBoxProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  hint?: string;
  autoFocus?: boolean;
  inputRef?: Ref<HTMLInputElement>;
  /** Enter or the down arrow asks to go on to the list. */
  onLeave?: () => void;
}

export function FilterBox(props: FilterBoxProps) {
  const { label, value, onChange, hint, autoFocus, inputRef, onLeave } = props;
  return (
    <span class="filter-box" title={hint}>
      <Icon name="filter" />
      <input
        ref={inputRef}
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        autofocus={autoFocus}
        value={value}
        onKeyDown={(event) => {
          if (!onLeave || (event.key !== 'Enter' && event.key !== 'ArrowDown')) return;
          event.preventDefault();
          onLeave();
        }}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </span>
  );
}
