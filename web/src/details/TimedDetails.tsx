// Describes what lies on the timeline: one component for each kind.
import type { FunctionComponent } from 'preact';
import { FenceDetails, GpuTies, JobDetails, QueueDetails } from '../gpu/GpuDetails';
import { explaining } from '../path/subject';
import { shownWhatIf } from '../predict/menu';
import type { TimedKind } from '../state/selection';
import { formatDuration, formatReal, formatTime } from '../ui/format';
import { Link } from '../ui/Link';
import { CallStack } from './CallStack';
import { selecting, type ElementRow, type Role } from './element';
import { FileDetails } from './FileDetails';
import { colorOf, Facts, Heading, RowLinks, Section } from './parts';
import { SpanDetails } from './SpanDetails';
import { Arguments, fiberFact, FlowDetails, FlowsAndRuns } from './WorkDetails';

export interface Props {
  element: ElementRow;
  rows: readonly ElementRow[];
  having: (role: Role) => ElementRow[];
}

const durationOf = (ns: number | null) => (ns === null ? null : formatDuration(ns));
const UNFINISHED = 'It had not ended when the thread or the capture did.';
const PARTLY_SEEN = 'Only a part of this call lies in the capture.';

function stateName({ name, function: where, cpu }: ElementRow): string {
  if (name === 'running') return cpu === null ? 'Running' : `Running on core ${cpu}`;
  if (name === 'ready') return 'Ready, without a core';
  return where === null ? 'Waiting' : `Waiting in ${where}`;
}

function placeFacts({ start, thread, tid }: ElementRow) {
  return {
    Start: formatTime(start),
    Thread: thread !== null && (
      <>
        {thread} {tid !== null && <span class="muted">tid {tid}</span>}
      </>
    ),
  };
}

function Parents({ having }: Props) {
  return (
    <RowLinks title="Inside" rows={having('parent').toReversed()} label={({ name }) => name} />
  );
}

function EventDetails(props: Props) {
  const { element, having } = props;
  const { name, duration, execution, stall, self, truncated, function_id: id } = element;
  return (
    <>
      <Heading title={name} color={colorOf(element)} aside={formatDuration(duration)} />
      {execution !== null && stall !== null && (
        <div class="details-bar" title="Execution and stall">
          <span style={{ flexGrow: execution, background: 'var(--state-running)' }} />
          <span style={{ flexGrow: stall, background: 'var(--state-waiting)' }} />
        </div>
      )}
      <Facts
        of={{
          Duration: formatDuration(duration),
          Execution: durationOf(execution),
          Stall: durationOf(stall),
          Self: durationOf(self),
          ...placeFacts(element),
          Function: id !== null && (
            <Link to={{ selection: { kind: 'function', id } }}>all its calls</Link>
          ),
          Why: element.kind === 'event' && (
            <Link to={explaining(element.id)}>its critical path</Link>
          ),
          'What if': (
            <button
              class="link"
              onClick={() => shownWhatIf.set({ kind: id === null ? 'event' : 'function', name })}
            >
              this were faster
            </button>
          ),
          Unfinished: truncated === 1 && (id === null ? UNFINISHED : PARTLY_SEEN),
        }}
      />
      <Arguments {...props} />
      <FlowsAndRuns {...props} />
      <RowLinks
        title="Longest stalls"
        rows={having('stall')}
        label={stateName}
        note={({ woken_by }) => woken_by && `woken by ${woken_by}`}
      />
      <GpuTies {...props} />
      <Parents {...props} />
    </>
  );
}

function InstantDetails(props: Props) {
  const { element } = props;
  const { name, kind, value, cpu, process, stack_id } = element;
  return (
    <>
      <Heading title={name} color={colorOf(element)} />
      <Facts
        of={{
          Value: value !== null && formatReal(value),
          Level: element.text,
          ...placeFacts(element),
          ...fiberFact(props),
          Process: kind === 'counter' && process,
          Core: cpu,
        }}
      />
      <Arguments {...props} />
      {kind === 'sample' && (
        <Section title="Call stack">
          <CallStack key={stack_id} id={stack_id} showKernel />
        </Section>
      )}
      <Parents {...props} />
    </>
  );
}

/** A thread's part in a wake or a switch: a link to it, and its stack. */
function Party({ title, row }: { title: string; row: ElementRow }) {
  return (
    <Section title={title}>
      <p class="details-party">
        <Link to={selecting(row)}>{row.thread}</Link>
        {!row.visible && <span class="muted"> in a hidden process</span>}
      </p>
      <CallStack key={row.stack_id} id={row.stack_id} />
    </Section>
  );
}

function Readier({ having }: Props) {
  const [readier] = having('readier');
  return readier ? <Party title="Readying thread" row={readier} /> : null;
}

function Waits({ title, rows }: { title: string; rows: ElementRow[] }) {
  return (
    <RowLinks
      title={title}
      rows={rows}
      label={(row) => (row.role === 'cause' ? (row.thread ?? '') : stateName(row))}
      note={(row) => row.woken_by && `woken by ${row.woken_by}`}
    />
  );
}

function StateDetails(props: Props) {
  const { element, having } = props;
  const { name, duration, reason, system_call, woken_by, priority, affinity, stack_id } = element;
  const [readier] = name === 'waiting' ? having('readier') : [];
  return (
    <>
      <Heading
        title={stateName(element)}
        color={colorOf(element)}
        aside={formatDuration(duration)}
      />
      <Facts
        of={{
          Duration: formatDuration(duration),
          ...placeFacts(element),
          ...fiberFact(props),
          Reason: reason !== null && (system_call === null ? reason : `${reason} (${system_call})`),
          'Woken by': readier ? <Link to={selecting(readier)}>{readier.thread}</Link> : woken_by,
          Priority: name !== 'waiting' && priority,
          Affinity: name !== 'waiting' && affinity,
          Switch: name !== 'ready' && <Link to={selecting(element, 'switch')}>at its start</Link>,
          Unfinished: element.truncated === 1 && UNFINISHED,
        }}
      />
      <GpuTies {...props} />
      <Waits title="Which was itself waiting" rows={having('cause')} />
      <Waits title="Last wait" rows={having('wait')} />
      {name !== 'running' && (
        <Section title="Call stack">
          <CallStack key={stack_id} id={stack_id} />
        </Section>
      )}
      <Readier {...props} />
      <Parents {...props} />
    </>
  );
}

function SwitchDetails(props: Props & { title?: string; aside?: string }) {
  const { element, having, title = 'Context switch', aside } = props;
  const [outgoing] = having('outgoing');
  const [incoming] = having('incoming');
  const unknown = 'Idle, or not in this capture';
  return (
    <>
      <Heading title={title} aside={aside} />
      <Facts
        of={{
          Start: formatTime(element.start),
          Core: element.cpu,
          From: outgoing?.thread ?? unknown,
          To: incoming?.thread ?? unknown,
        }}
      />
      <Waits title="Last wait" rows={having('wait')} />
      {outgoing && <Party title="Outgoing thread" row={outgoing} />}
      {incoming && <Party title="Incoming thread" row={incoming} />}
      <Readier {...props} />
    </>
  );
}

function RunDetails(props: Props) {
  const { thread, duration } = props.element;
  return <SwitchDetails {...props} title={thread ?? ''} aside={formatDuration(duration)} />;
}

const DETAILS: Record<TimedKind, FunctionComponent<Props>> = {
  event: EventDetails,
  call: EventDetails,
  marker: InstantDetails,
  counter: InstantDetails,
  sample: InstantDetails,
  state: StateDetails,
  switch: SwitchDetails,
  run: RunDetails,
  file: FileDetails,
  request: FileDetails,
  'gpu-work': QueueDetails,
  'gpu-event': QueueDetails,
  span: SpanDetails,
  fence: FenceDetails,
  flow: FlowDetails,
  'gpu-job': JobDetails,
};

export function TimedDetails({ kind, rows }: { kind: TimedKind; rows: readonly ElementRow[] }) {
  const [element] = rows;
  const Details = DETAILS[kind];
  const having = (role: Role) => rows.filter((row) => row.role === role);
  return element ? <Details element={element} rows={rows} having={having} /> : null;
}
