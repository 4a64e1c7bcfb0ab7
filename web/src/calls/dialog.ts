// Which of the dialogs about functions is open. FunctionDialogs.tsx draws it.
import type { SourcePlace } from '../details/Source';
import { Observable } from '../state/observable';

export type FunctionDialog =
  | { kind: 'lists' }
  | { kind: 'composites' }
  | { kind: 'failure'; message: string }
  /** `tried` is where the user said that the file is, and it was not. */
  | { kind: 'moved'; place: SourcePlace; tried?: string };

export const shownDialog = new Observable<FunctionDialog | null>(null);
