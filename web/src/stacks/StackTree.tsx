// Merged call stacks from any source: as a tree, a flat list or a flame graph; inverted, or rooted.
import './stacks.css';
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { request, routeUrl, type Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row, TableData } from '../api/types';
import { useChoice, useSetting } from '../state/store';
import { functionLink } from '../table/links';
import { Table } from '../table/Table';
import { Dropdown, Segmented } from '../ui/Choice';
import { download } from '../ui/export';
import { formatCount } from '../ui/format';
import { Icon } from '../ui/Icon';
import { showMenu, type MenuItem } from '../ui/Menu';
import { Toolbar } from '../ui/Toolbar';
import { FlameGraph } from './FlameGraph';

export const STACK_SOURCES = [
  { value: 'samples', label: 'Samples' },
  { value: 'waits', label: 'Time off a core' },
  { value: 'calls', label: 'Hooked calls' },
  { value: 'trace', label: 'Instructions' },
  { value: 'allocations', label: 'Allocations' },
  { value: 'file-io', label: 'File I/O' },
  { value: 'gpu-memory', label: 'GPU memory' },
] as const;

export type StackSource = (typeof STACK_SOURCES)[number]['value'];

export interface StackTreeProps {
  /** As a Table's. */
  name: string;
  /** Its choices are kept in the URL under this word. */
  setting: string;
  source: StackSource;
  /** As the view "stacks" takes them. */
  options?: Options;
  /** Leaves out Group By, and merges all threads. */
  ungrouped?: boolean;
  /** More controls, after its own. */
  tools?: ComponentChildren;
  /** Goes at the top of a row's context menu. */
  menu?: (row: Row) => readonly MenuItem[];
}

const NODE_LIMIT = 30_000;
const FORMS = [
  { value: 'tree', label: 'Tree' },
  { value: 'flat', label: 'Flat' },
  { value: 'flames', label: 'Flames' },
] as const;
const GROUPS = [
  { value: 'threads', label: 'By threads' },
  { value: 'cores', label: 'By cores' },
  { value: 'cores-threads', label: 'By cores, then threads' },
  { value: 'none', label: 'No groups' },
] as const;
const CODES = [
  { value: 'both', label: 'Both' },
  { value: 'script', label: 'Script' },
  { value: 'native', label: 'Native' },
] as const;
const SCRIPT_MODULES: readonly unknown[] = ['[lua]', '[python]', '[jit]'];

const EXPORTS = [
  { label: 'Folded stacks', route: 'export/folded', extension: 'folded' },
  { label: 'pprof', route: 'export/pprof', extension: 'pb.gz' },
];

function exportMenu(source: StackSource, options: Options): MenuItem[] {
  return EXPORTS.map(({ label, route, extension }) => {
    const save = async () => {
      const response = await request(routeUrl(route, { ...options, source }));
      download(`${source}.${extension}`, await response.blob());
    };
    return { label, run: () => void save().catch(reportError) };
  });
}

function RootChip({ id, inverted, clear }: { id: string; inverted: boolean; clear: () => void }) {
  const name = useView('function-facts', { 'function-id': id }).data?.rows[0]?.function;
  return (
    <button class="chip" title="Show all functions again" onClick={clear}>
      <span class="clip">
        {inverted ? 'Callers' : 'Callees'} of {name}
      </span>
      <Icon name="close" />
    </button>
  );
}

function withLimitNoted(data: TableData | undefined): TableData | undefined {
  if (!data || data.total <= data.rows.length) return data;
  const note = `Only the heaviest ${formatCount(data.rows.length)} of ${formatCount(data.total)} rows are here; choose a shorter range or a root.`;
  return { ...data, notes: [...data.notes, note] };
}

export function StackTree(props: StackTreeProps) {
  const { name, setting, source, options = {}, ungrouped } = props;
  const [form, setForm] = useChoice(`${setting}.form`, FORMS);
  const [group, setGroup] = useChoice(`${setting}.group`, GROUPS);
  const [code, setCode] = useChoice(`${setting}.code`, CODES);
  const [invertedText, setInverted] = useSetting(`${setting}.inverted`, '');
  const [root, setRoot] = useSetting(`${setting}.root`, '');
  const inverted = invertedText !== '';
  const stacks = useView('stacks', {
    ...options,
    source,
    code,
    flat: form === 'flat' || null,
    inverted: inverted || null,
    'root-id': root,
    group: ungrouped ? 'none' : group,
    limit: NODE_LIMIT,
  });
  const data = useMemo(() => withLimitNoted(stacks.data), [stacks.data]);
  const hasScripts = useMemo(
    () => data?.rows.some((row) => SCRIPT_MODULES.includes(row.module) && row.name !== '[jit]'),
    [data],
  );
  const menu = (row: Row): MenuItem[] => [
    ...(props.menu?.(row) ?? []),
    ...(typeof row.function_id === 'number'
      ? [{ label: 'Make this the root', run: () => setRoot(String(row.function_id), 'push') }]
      : []),
  ];

  return (
    <div class="panel">
      <Toolbar>
        <Segmented label="Form" options={FORMS} value={form} onChange={setForm} />
        {!ungrouped && (
          <Dropdown label="Group by" options={GROUPS} value={group} onChange={setGroup} />
        )}
        {(hasScripts || code !== 'both') && (
          <Segmented label="Frames" options={CODES} value={code} onChange={setCode} />
        )}
        {props.tools}
        <label title="Hang callers under their callees">
          <input
            type="checkbox"
            checked={inverted}
            onChange={() => setInverted(inverted ? '' : 'yes')}
          />
          Invert
        </label>
        {root && <RootChip id={root} inverted={inverted} clear={() => setRoot('', 'push')} />}
        <button onClick={(event) => showMenu(event, exportMenu(source, { ...options, code }))}>
          Export…
        </button>
      </Toolbar>
      <Loaded from={{ ...stacks, data }}>
        {(rows) =>
          form === 'flames' ? (
            <FlameGraph name={name} data={rows} weight="inclusive" menu={menu} />
          ) : (
            <Table name={name} source={rows} link={functionLink} menu={menu} />
          )
        }
      </Loaded>
    </div>
  );
}
