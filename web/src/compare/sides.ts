// The runs of a comparison's sides, and what would make it false. A side is written as the server
// takes it: "0,1@2s..5s".
import { captureLabel, type CaptureFacts } from '../api/captures';

function captureOf(run: string, shown: readonly CaptureFacts[]): CaptureFacts | undefined {
  return shown.find(({ id }) => id === parseInt(run));
}

/** The side without the runs of closed captures; `otherwise` if that leaves none. */
export function openRuns(side: string, shown: readonly CaptureFacts[], otherwise: string): string {
  return (
    side
      .split(',')
      .filter((run) => captureOf(run, shown))
      .join() || otherwise
  );
}

/** The first capture that no side has. */
export function spareCapture(sides: readonly string[], shown: readonly CaptureFacts[]) {
  const used = sides.flatMap((side) => side.split(',')).map((run) => captureOf(run, shown));
  return shown.find((capture) => !used.includes(capture))?.id;
}

/** Why these sides would give a false answer, if they would. */
export function objectionTo(sides: readonly string[], shown: readonly CaptureFacts[]) {
  const runs = sides.flatMap((side) => side.split(','));
  const repeated = captureOf(runs.find((run, place) => runs.indexOf(run) < place) ?? '', shown);
  if (repeated) {
    return `${captureLabel(repeated)} is there twice. Give each run its own capture or range.`;
  }
  const typeOf = ({ type }: CaptureFacts) => type ?? 'timing';
  const [first, ...others] = runs.flatMap((run) => captureOf(run, shown) ?? []);
  const unlike = first && others.find((other) => typeOf(other) !== typeOf(first));
  if (!unlike) return undefined;
  return `${captureLabel(first)} is of the type ${typeOf(first)}, and ${captureLabel(unlike)} of the type ${typeOf(unlike)}. Each type measures in its own way and at its own cost, so choose captures of one type.`;
}
