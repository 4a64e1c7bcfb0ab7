// Light or dark, and the design tokens for code that draws on a canvas.
import { Observable, useObservable } from '../state/observable';
import { preference } from '../state/preferences';

export type Theme = 'light' | 'dark';

const DATA_COLOR_COUNT = 8;

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const chosen = preference<Theme | null>('theme', null);
const tokens = new Map<string, string>();
export const theme = new Observable<Theme>('light');

function systemTheme(): Theme {
  return systemIsDark.matches ? 'dark' : 'light';
}

function apply(): void {
  const next = chosen.get() ?? systemTheme();
  document.documentElement.dataset.theme = next;
  tokens.clear();
  theme.set(next);
}

systemIsDark.addEventListener('change', apply);
chosen.subscribe(apply);
apply();

/** Choosing what the system has goes back to following the system. */
export function toggleTheme(): void {
  const next = theme.get() === 'dark' ? 'light' : 'dark';
  chosen.set(next === systemTheme() ? null : next);
}

/** A canvas draws again when this changes. */
export function useTheme(): Theme {
  return useObservable(theme);
}

/** token('--text'), from style/tokens.css. Cheap enough for a drawing loop. */
export function token(name: `--${string}`): string {
  let value = tokens.get(name);
  if (value === undefined) {
    value = getComputedStyle(document.documentElement).getPropertyValue(name).trim();
    tokens.set(name, value);
  }
  return value;
}

/** One of the data palette, as #rrggbb. */
export function dataColor(index: number): string {
  return token(`--data-${Math.abs(index) % DATA_COLOR_COUNT}`);
}
