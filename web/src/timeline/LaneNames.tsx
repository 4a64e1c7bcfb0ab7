// The column of lane names, with the controls that arrange lanes. Only those on screen exist.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Abridged } from '../ui/Abridged';
import { drag } from '../ui/drag';
import { formatReal } from '../ui/format';
import { Icon, IconButton } from '../ui/Icon';
import { showMenu, type MenuItem } from '../ui/Menu';
import { hasFlag, moveLane, setFlag, type Move } from './arrangement';
import {
  isFlames,
  isFunctions,
  NAME_HEIGHT,
  type Band,
  type Lane,
  type LaneWindow,
} from './layout';
import { TRACKS } from './tracks';

function laneMenu({ key, facts, pinned, collapsed }: Lane, { layout }: LaneWindow): MenuItem[] {
  const place = layout.lanes.findIndex((lane) => lane.key === key);
  const move = (label: string, step: number): MenuItem => {
    const other = layout.lanes[place + step];
    const side = step < 0 ? 'before' : 'after';
    const run = () => moveLane({ key, target: other?.key ?? key, side });
    return { label, disabled: other?.pinned !== pinned, run };
  };
  return [
    {
      label: 'Flame chart',
      checked: hasFlag(key, 'flames'),
      disabled: !facts.has_samples,
      run: () => setFlag(key, 'flames'),
    },
    { label: 'Collapse', checked: collapsed, run: () => setFlag(key, 'collapsed') },
    { label: 'Pin to the top', checked: pinned, run: () => setFlag(key, 'pinned') },
    'separator',
    move('Move up', -1),
    move('Move down', 1),
    { label: 'Hide', run: () => setFlag(key, 'hidden') },
  ];
}

function BandName({ lane, band }: { lane: Lane; band: Band }) {
  const { low, high, process } = lane.facts;
  if (low !== null && high !== null && !lane.collapsed) {
    return (
      <span class="band-name counter-facts">
        <span class="clip">{process}</span>
        <span class="clip">
          {formatReal(Math.min(0, low))} to {formatReal(Math.max(0, high))}
        </span>
      </span>
    );
  }
  if (band.top < NAME_HEIGHT) return null;
  const style = { top: band.top, height: band.rowHeight };
  if (!isFunctions(band.track)) {
    return (
      <span class="band-name" style={style}>
        {TRACKS[band.track].label}
      </span>
    );
  }
  return (
    <button
      class="band-name"
      style={style}
      title={isFlames(band.track) ? 'Show samples one by one' : 'Show samples as a flame chart'}
      aria-label={`Flame chart of ${lane.facts.name}`}
      aria-pressed={isFlames(band.track)}
      onClick={() => setFlag(lane.key, 'flames')}
    >
      <Icon name={isFlames(band.track) ? 'down' : 'right'} />
      functions
    </button>
  );
}

interface LaneNameProps {
  lane: Lane;
  window: LaneWindow;
  selected: boolean;
  dropSide: Move['side'] | undefined;
  onGrab: (event: PointerEvent) => void;
}

function LaneName({ lane, window, selected, dropSide, onGrab }: LaneNameProps) {
  const { key, facts, collapsed, pinned } = lane;
  const fullName = facts.process ? `${facts.name}, ${facts.process}` : facts.name;
  const openMenu = (event: MouseEvent) => showMenu(event, laneMenu(lane, window));
  // Pinning moves the lane's element, which takes the focus from the button that did it.
  const toRefocus = useRef<Element | null>(null);
  useLayoutEffect(() => {
    if (toRefocus.current instanceof HTMLElement) toRefocus.current.focus({ preventScroll: true });
    toRefocus.current = null;
  }, [pinned]);
  const togglePin = () => {
    toRefocus.current = document.activeElement;
    setFlag(key, 'pinned');
  };
  return (
    <div
      class={`lane-name ${facts.kind}`}
      style={{ top: window.y(lane), height: lane.height, zIndex: window.isFixed(lane) ? 1 : 0 }}
      data-drop={dropSide}
      aria-current={selected}
      role="group"
      aria-label={fullName}
      onContextMenu={openMenu}
    >
      <div class="lane-title">
        <IconButton
          icon={collapsed ? 'right' : 'down'}
          label={`${collapsed ? 'Expand' : 'Collapse'} ${facts.name}`}
          onClick={() => setFlag(key, 'collapsed')}
        />
        <span
          class="abridged"
          title={facts.tid === null ? fullName : `${facts.name}, tid ${facts.tid}`}
          onPointerDown={onGrab}
        >
          <Abridged text={facts.name} />
        </span>
        {facts.kind !== 'process' && (
          <span class="lane-tools">
            <IconButton
              icon="pin"
              label={`Pin ${facts.name}`}
              pressed={pinned}
              onClick={togglePin}
            />
            <IconButton icon="more" label={`Options for ${facts.name}`} onClick={openMenu} />
          </span>
        )}
      </div>
      {lane.bands.map((band) => (
        <BandName key={band.top} lane={lane} band={band} />
      ))}
    </div>
  );
}

export function LaneNames({ window, selectedKey }: { window: LaneWindow; selectedKey?: string }) {
  const [drop, setDrop] = useState<Move>();
  const grab = (lane: Lane, press: PointerEvent) => {
    if (lane.facts.kind === 'process' || press.button !== 0) return;
    let move: Move | undefined;
    drag(press, (_, dy) => {
      const other = window.laneAt(window.y(lane) + press.offsetY + dy);
      const side = dy < 0 ? 'before' : 'after';
      move = other && other !== lane ? { key: lane.key, target: other.key, side } : undefined;
      setDrop(move);
    });
    const finish = () => {
      if (move) moveLane(move);
      setDrop(undefined);
    };
    press.currentTarget?.addEventListener('lostpointercapture', finish, { once: true });
  };
  return (
    <>
      {window.lanes
        .toSorted((a, b) => a.top - b.top)
        .map((lane) => (
          <LaneName
            key={lane.key}
            lane={lane}
            window={window}
            selected={lane.key === selectedKey}
            dropSide={drop?.target === lane.key ? drop.side : undefined}
            onGrab={(press) => grab(lane, press)}
          />
        ))}
    </>
  );
}
