// A tooltip beside the pointer, kept inside the window.

export interface ClientPoint {
  clientX: number;
  clientY: number;
}

const OFFSET_PX = 14;
const ROOM_BELOW_PX = 70;

export function Tip({ at, title, detail }: { at: ClientPoint; title: string; detail: string }) {
  const { clientX: x, clientY: y } = at;
  const style = {
    ...(x > innerWidth * 0.7 ? { right: innerWidth - x + OFFSET_PX } : { left: x + OFFSET_PX }),
    ...(y > innerHeight - ROOM_BELOW_PX
      ? { bottom: innerHeight - y + OFFSET_PX }
      : { top: y + OFFSET_PX }),
  };
  return (
    <div class="tooltip" role="tooltip" style={style}>
      <strong>{title}</strong> <span class="muted">{detail}</span>
    </div>
  );
}
