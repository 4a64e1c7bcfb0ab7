// The field in which a budget line is typed.
import { useLayoutEffect, useState } from 'preact/hooks';
import { parseDuration } from '../ui/format';
import type { Picture } from './draw';

/** 60 frames a second. */
export const USUAL_FRAME_BUDGET = '16.7 ms';

/** Null for none, and for text that is no budget. */
export function parseBudget(text: string, shape: Picture['shape']): number | null {
  if (shape === 'bars') return parseDuration(text);
  return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : null;
}

interface BudgetFieldProps {
  text: string;
  shape: Picture['shape'];
  onChange: (text: string) => void;
}

export function BudgetField({ text, shape, onChange }: BudgetFieldProps) {
  const [draft, setDraft] = useState(text);
  useLayoutEffect(() => setDraft(text), [text]);
  const valid = draft.trim() === '' || parseBudget(draft, shape) !== null;
  return (
    <label class="budget-field" title={shape === 'bars' ? 'A time, such as 8.3 ms' : 'A number'}>
      <span class="muted">Budget</span>
      <input
        type="text"
        placeholder="none"
        value={draft}
        aria-invalid={!valid}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onChange={() => valid && onChange(draft.trim())}
      />
    </label>
  );
}
