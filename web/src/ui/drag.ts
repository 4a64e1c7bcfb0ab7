// Follows a pointer from a press to its release.

/** `onMove` gets the distance from the press, in pixels. */
export function drag(press: PointerEvent, onMove: (dx: number, dy: number) => void): void {
  if (press.button !== 0) return;
  press.preventDefault();
  const target = press.currentTarget as HTMLElement;
  const released = new AbortController();
  target.setPointerCapture(press.pointerId);
  target.addEventListener(
    'pointermove',
    (move) => onMove(move.clientX - press.clientX, move.clientY - press.clientY),
    { signal: released.signal },
  );
  target.addEventListener('lostpointercapture', () => released.abort(), { once: true });
}
