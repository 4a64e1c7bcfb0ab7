// A kind of data in its two forms: added up, or item by item.
import type { ComponentChildren } from 'preact';
import type { Options } from '../api/client';
import { useView } from '../api/hooks';
import { Loaded } from '../api/Loaded';
import { useChoice } from '../state/store';
import { Table, type TableProps } from '../table/Table';
import { Segmented } from '../ui/Choice';
import { Toolbar } from '../ui/Toolbar';

const FORMS = [
  { value: 'summary', label: 'Summary' },
  { value: 'items', label: 'Items' },
] as const;

export function SummaryOrItems(forms: Record<'summary' | 'items', ComponentChildren>) {
  const [form, setForm] = useChoice('range.as', FORMS);
  return (
    <>
      <Toolbar>
        <Segmented label="Show as" options={FORMS} value={form} onChange={setForm} />
      </Toolbar>
      <div key={form} class="panel">
        {forms[form]}
      </div>
    </>
  );
}

type ViewTableProps = Omit<TableProps, 'source'> & { view: string; options: Options };

/** All rows of a view, in a Table. */
export function ViewTable({ view, options, ...rest }: ViewTableProps) {
  return (
    <Loaded from={useView(view, options)}>{(data) => <Table {...rest} source={data} />}</Loaded>
  );
}
