// What the tabs of a trace are made of.
import type { ComponentChildren } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { Row, TableData } from '../api/types';
import type { CellRenderers } from '../table/parts';
import { formatCount } from '../ui/format';
import { useSize } from '../ui/size';
import { Split } from '../ui/Split';
import { ToolbarControls, ToolbarItems, ToolbarContext } from '../ui/Toolbar';

interface PaneProps {
  title?: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

/** A panel with one row of controls, which those of its table join. */
export function Pane({ title, tools, children }: PaneProps) {
  const toolbarItems = useMemo(() => new ToolbarItems(), []);
  return (
    <section class="panel" aria-label={title}>
      <div class="toolbar">
        {title && <h2 class="clip">{title}</h2>}
        {tools}
        <ToolbarControls of={toolbarItems} />
      </div>
      <ToolbarContext.Provider value={toolbarItems}>{children}</ToolbarContext.Provider>
    </section>
  );
}

/** In a narrower panel, the disassembly goes under the source. */
const SIDE_BY_SIDE_PX = 1200;

interface CodePanesProps {
  name: string;
  source: ComponentChildren;
  disassembly: ComponentChildren;
}

export function CodePanes({ name, source, disassembly }: CodePanesProps) {
  const panel = useRef<HTMLDivElement>(null);
  const side = (useSize(panel).width || innerWidth) < SIDE_BY_SIDE_PX ? 'bottom' : 'right';
  return (
    <div ref={panel} class="panel trace-code">
      <Split name={`${name} at the ${side}`} side={side} initialSize="50%" aside={disassembly}>
        {source}
      </Split>
    </div>
  );
}

/** Counts on a background that is as strong as they are large. Zeros are left out. */
export function heatCells({ rows }: TableData, keys: readonly string[]): CellRenderers {
  const renderer = (key: string) => {
    const most = rows.reduce((high, row) => Math.max(high, Number(row[key])), 1);
    return ({ [key]: count }: Row) =>
      Number(count) > 0 && (
        <span class="heat" style={{ '--heat': `${(40 * Number(count)) / most}%` }}>
          {formatCount(Number(count))}
        </span>
      );
  };
  return Object.fromEntries(keys.map((key) => [key, renderer(key)]));
}

export const CODE_CELLS: CellRenderers = {
  address: (row) => <code class="muted">{row.address}</code>,
  text: (row) => <code>{row.text}</code>,
};
