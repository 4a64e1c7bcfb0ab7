// The server words its errors and notes for the command line. This words them for the page, where
// a control stands for each flag. Advice on how to record, or how to start the viewer, stays.

/** The flags of views, and what replaces the clause that advises one; "" if nothing does. */
const CURES: Readonly<Record<string, string>> = {
  process: 'the Processes button adds other processes',
  from: 'choose a range for others',
  show: 'compare captures of the same program, or show Functions',
  budget: '',
  event: '',
  'event-id': '',
  'function-id': '',
  offset: '',
  help: '',
};

/** The flags that Home's forms have a control for, with its label. Home adds those of its form. */
export const controlLabels = new Map<string, string>([
  ['duration', 'Duration'],
  ['ring', 'Keep the last'],
  ['trigger', 'Trigger'],
  ['rearm', 'Re-arm, times'],
  ['sample-rate', 'Rate, in Hz'],
  ['function', 'Function'],
  ['slower-than', 'Slower than'],
  ['timeout', 'Timeout'],
  ['title', 'Title'],
]);

/** Text in quotes is the user's own, and is passed over. */
const FLAG = /"[^"]*"|(?<![\w-])--([a-z][a-z\d-]*)/g;
/** A clause of advice follows a semicolon, and ends with its sentence. */
const ADVICE = /; (?:"[^"]*"|[^";.]|\.\S)+/g;

function forPage(clause: string): string {
  const flags = [...clause.matchAll(FLAG)].flatMap(([, flag]) => flag ?? []);
  const advised = flags.find((flag) => Object.hasOwn(CURES, flag));
  if (advised === undefined) return /^; "tickscope (report|query) /.test(clause) ? '' : clause;
  return CURES[advised] ? `; ${CURES[advised]}` : '';
}

export function noteForPage(note: string): string {
  return note.replace(/ with --from and --to|, or --function-id/g, '').replace(ADVICE, forPage);
}

/** For what a recorder that Home has started says. */
export function complaintForPage(complaint: string): string {
  return complaint.replace(FLAG, (whole, flag?: string) => {
    const label = controlLabels.get(flag ?? '');
    return label ? `“${label}”` : whole;
  });
}

/** An error about a value opens with its flag. */
export function errorForPage(message: string, isOfHome: boolean): string {
  const worded = isOfHome ? complaintForPage(message) : noteForPage(message);
  return worded
    .replace(/^--to (\S+ \S+|\S+) lies before --from/, 'The end $1 lies before the start')
    .replace(/^--[a-z\d-]+: /, '');
}
