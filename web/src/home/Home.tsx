// The Home page: connects to a title, watches it, and takes captures of it.
import './home.css';
import { useEffect } from 'preact/hooks';
import { useObservable } from '../state/observable';
import { CrashNotice } from '../summary/Crash';
import { Abridged } from '../ui/Abridged';
import { Card } from '../ui/Card';
import { formatDuration } from '../ui/format';
import { CaptureCard } from './CaptureCard';
import { Attach, Launch } from './Connect';
import { live, openFile, order, refresh, showTrouble, taken, type LiveState } from './live';
import { Monitor } from './Monitor';
import { Output } from './Output';
import { Doctor, Recent } from './Recent';

const TYPE_NAMES = {
  timing: 'Timing',
  summary: 'Function Summary',
  callgraph: 'Callgraph',
  instructions: 'Instruction Trace',
};

function TitleBar({ state }: { state: LiveState }) {
  const { title, pid, running, launched, phase, crash } = state;
  const ending = crash === null ? 'has exited' : 'died of a signal';
  const condition = !running ? ending : pid === null ? 'has yet to start' : 'is running';
  return (
    <nav class="toolbar">
      <i class={running ? 'swatch running' : 'swatch'} />
      <h1>{pid === null ? title : `${title ?? ''} (${pid})`}</h1>
      <span class="muted">{condition}</span>
      {running && pid === null && state.seen ? (
        <span class="clip" role="status">
          Nothing of that name runs yet. Seen so far: {state.seen}.
        </span>
      ) : null}
      <span class="spacer" />
      {running && launched ? <button onClick={() => order('end')}>End the process</button> : null}
      <button disabled={phase !== 'idle'} onClick={() => order('disconnect')}>
        Disconnect
      </button>
    </nav>
  );
}

function Taken({ state }: { state: LiveState }) {
  const captures = useObservable(taken).toReversed();
  const warnings = state.complaints?.split('\n').filter(Boolean) ?? [];
  const failure = state.failed ? warnings.pop() : undefined;
  return (
    <Card title="Captures of this run" tools={<span class="muted clip">{state.folder}</span>}>
      <div class="taken scroll">
        {failure && (
          <aside class="failed" role="alert">
            The last capture failed: {failure}
          </aside>
        )}
        {warnings.map((warning) => (
          <aside key={warning}>{warning}</aside>
        ))}
        {captures.length === 0 && <span class="muted">None yet.</span>}
        {captures.map(({ name, type, duration, cause }) => (
          <p key={name}>
            <button
              class="link abridged"
              title={name}
              onClick={() => void openFile(name).catch(showTrouble)}
            >
              <Abridged text={name} />
            </button>
            <span class="clip">{TYPE_NAMES[type]}</span>
            <span class="number">{formatDuration(duration)}</span>
            <span class="muted clip" title={cause ?? ''}>
              {cause}
            </span>
          </p>
        ))}
      </div>
    </Card>
  );
}

export function Home() {
  const state = useObservable(live);
  useEffect(() => void refresh(), []);
  if (!state) return null;
  if (state.title === null) {
    return (
      <main class="home home-start">
        <Launch />
        <Attach />
        <Doctor />
        <Recent folder={state.folder} />
      </main>
    );
  }
  return (
    <>
      <TitleBar state={state} />
      <main class="home home-connected" key={state.connection}>
        <CaptureCard state={state} />
        <div class="home-watch">
          <CrashNotice lines={state.crash?.split('\n') ?? []} />
          <Monitor state={state} />
        </div>
        <div class="home-results">
          <Taken state={state} />
          {state.log !== null && <Output path={state.log} size={state.log_size} />}
        </div>
      </main>
    </>
  );
}
