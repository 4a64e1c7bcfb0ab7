// The function selector: searches the functions of a program on the server's machine.
import { useMemo, useState } from 'preact/hooks';
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import type { Row } from '../api/types';
import { usePreference } from '../state/preferences';
import { Table } from '../table/Table';
import { Dialog } from '../ui/Dialog';
import { FilterBox } from '../ui/FilterBox';
import { formatCount, formatCounted } from '../ui/format';
import { ToolbarContext, ToolbarItems } from '../ui/Toolbar';

/** An executable's path, or a running process. */
export type FunctionSource = { program: string } | { pid: number };

interface FunctionSelectorProps {
  source: FunctionSource;
  /** Lets only one function be chosen. */
  single?: boolean;
  /** Given signatures, which --function, --track, --bracket and --exclude all take. */
  onChoose: (functions: string[]) => void;
  onClose: () => void;
}

const ROW_LIMIT = 5000;

function useToggle(name: string, label: string) {
  const [checked, setChecked] = usePreference(`selector.${name}`, false);
  const control = (
    <label>
      <input type="checkbox" checked={checked} onChange={() => setChecked(!checked)} />
      {label}
    </label>
  );
  return [checked ? '1' : '', control] as const;
}

export function FunctionSelector({ source, single, onChoose, onClose }: FunctionSelectorProps) {
  const [regex, setRegex] = useState('');
  const [chosen, setChosen] = useState<readonly string[]>([]);
  const [noTemplates, templatesControl] = useToggle('templates', 'Hide templates');
  const [noLambdas, lambdasControl] = useToggle('lambdas', 'Hide lambdas');
  const [everyModule, modulesControl] = useToggle('system', 'System libraries too');
  const visit = useMemo(() => crypto.randomUUID(), []);
  // The search takes the place of the table's own filter bar.
  const unshownToolbar = useMemo(() => new ToolbarItems(), []);
  const query = new URLSearchParams({
    ...('pid' in source ? { pid: String(source.pid) } : source),
    module: everyModule && '*',
    regex,
    'hide-templates': noTemplates,
    'hide-lambdas': noLambdas,
    limit: String(ROW_LIMIT),
    visit,
  }).toString();
  const functions = useLoad(query, (signal) => fetchTable(`api/functions?${query}`, signal));
  const { rows = [], total = 0 } = functions.data ?? {};

  const finish = (signatures: readonly string[]) => {
    onChoose([...signatures]);
    onClose();
  };
  const toggle = ({ signature, hookable }: Row) => {
    const others = single ? [] : chosen.filter((each) => each !== signature);
    if (hookable)
      setChosen(chosen.includes(String(signature)) ? others : [...others, String(signature)]);
  };
  const name = (row: Row) => (
    <label class="check-cell" onDblClick={(event) => single || event.stopPropagation()}>
      <input
        type={single ? 'radio' : 'checkbox'}
        tabIndex={-1}
        checked={chosen.includes(String(row.signature))}
        disabled={!row.hookable}
        onChange={() => toggle(row)}
      />
      {row.signature}
    </label>
  );
  const footer = (
    <>
      <span class="muted spacer">
        {total > rows.length && `The first ${formatCount(rows.length)} of `}
        {functions.data && formatCounted(total, 'function')}
      </span>
      <button onClick={onClose}>Cancel</button>
      <button class="primary" disabled={chosen.length === 0} onClick={() => finish(chosen)}>
        Choose{chosen.length > 1 && ` ${chosen.length}`}
      </button>
    </>
  );
  return (
    <Dialog title="Select Functions" width={900} height={600} footer={footer} onClose={onClose}>
      <div class="toolbar selector-search">
        <FilterBox label="Regular expression" value={regex} onChange={setRegex} autoFocus />
        {templatesControl}
        {lambdasControl}
        {modulesControl}
      </div>
      <ToolbarContext.Provider value={unshownToolbar}>
        <Loaded from={functions}>
          {(data) => (
            <Table
              name="Functions"
              source={data}
              cells={{ signature: name }}
              onActivate={(row) =>
                single && row.hookable ? finish([String(row.signature)]) : toggle(row)
              }
            />
          )}
        </Loaded>
      </ToolbarContext.Provider>
    </Dialog>
  );
}
