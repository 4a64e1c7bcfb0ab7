// The icons, as strokes on a grid of 16 by 16.

const PATHS = {
  bookmark: 'M4.5 2.5h7v11L8 11l-3.5 2.5z',
  check: 'M3.5 8.5l3 3 6-7',
  close: 'M4 4l8 8M12 4l-8 8',
  columns: 'M2.5 3.5h11v9h-11zM6.2 3.5v9M9.8 3.5v9',
  down: 'M4.5 6.5L8 10l3.5-3.5',
  download: 'M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10',
  filter: 'M2.5 4h11M4.5 8h7M6.5 12h3',
  keyboard: 'M1.5 4h13v8h-13zM4 6.5h.1M6.6 6.5h.1M9.3 6.5h.1M12 6.5h.1M5.5 9.5h5',
  left: 'M9.5 4.5L6 8l3.5 3.5',
  moon: 'M13.2 9.6A5.5 5.5 0 0 1 6.4 2.8a5.5 5.5 0 1 0 6.8 6.8z',
  more: 'M3.5 8h.3M7.85 8h.3M12.2 8h.3',
  pin: 'M6 2.5h4l-.5 4 2.5 3H4l2.5-3zM8 9.5v4',
  play: 'M5 3.5v9l7.5-4.5z',
  plus: 'M8 3.5v9M3.5 8h9',
  processes: 'M2.5 6.5h8v7h-8zM5.5 6.5v-4h8v7h-3',
  right: 'M6.5 4.5L10 8l-3.5 3.5',
  search: 'M11 7a4 4 0 1 1-8 0 4 4 0 0 1 8 0zM10 10l3.5 3.5',
  sun: 'M10.5 8a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7',
  up: 'M4.5 9.5L8 6l3.5 3.5',
  warning: 'M8 2.5l6 10.5H2zM8 6.5v3M8 11.2v.1',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick: (event: MouseEvent) => void;
  pressed?: boolean;
  disabled?: boolean;
}

export function IconButton({ icon, label, pressed, ...rest }: IconButtonProps) {
  return (
    <button
      type="button"
      class="quiet"
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      {...rest}
    >
      <Icon name={icon} />
    </button>
  );
}
