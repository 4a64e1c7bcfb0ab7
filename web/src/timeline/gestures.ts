// What the mouse, a touchpad and fingers do on the timeline's canvas.
import { rangeOf } from '../state/selection';
import { select, update } from '../state/store';
import { arrowAt } from './draw-arrows';
import { hitAt, selectionOf } from './scene';
import type { Pointer, Stage } from './stage';
import { clamp, fit, pan, zoom } from './viewport';

const DRAG_THRESHOLD_PX = 4;
const ZOOM_PER_WHEEL_PX = 0.002;
/** A touchpad's pinch comes as a wheel with Ctrl held, in much smaller steps. */
const ZOOM_PER_PINCH_PX = 0.01;
const LINE_PX = 33;
const MIDDLE_BUTTON = 1;

interface Press {
  start: Pointer;
  last: Pointer;
  startTime: number;
  pans: boolean;
}

class Gestures {
  private readonly presses = new Map<number, Press>();

  constructor(
    private readonly stage: Stage,
    private readonly canvas: HTMLCanvasElement,
    private readonly scroller: HTMLElement,
  ) {}

  wheel(event: WheelEvent): void {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PX;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    const width = this.canvas.clientWidth;
    if (event.altKey) this.scroller.scrollTop += dy;
    else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan((dx || dy) / width);
    else {
      const amount = event.ctrlKey
        ? clamp(dy, -30, 30) * ZOOM_PER_PINCH_PX
        : dy * ZOOM_PER_WHEEL_PX;
      zoom(Math.exp(amount), this.locate(event).x / width);
    }
  }

  press(event: PointerEvent): void {
    const scene = this.stage.scene();
    if (!scene || event.button > MIDDLE_BUTTON) return;
    event.preventDefault();
    this.scroller.focus({ preventScroll: true, focusVisible: false } as FocusOptions);
    this.canvas.setPointerCapture(event.pointerId);
    const start = this.locate(event);
    const pans = event.button === MIDDLE_BUTTON || event.shiftKey || event.pointerType === 'touch';
    const startTime = this.oppositeEdge(start) ?? scene.scale.time(start.x);
    this.presses.set(event.pointerId, { start, last: start, startTime, pans });
  }

  move(event: PointerEvent): void {
    const pointer = (this.stage.pointer = this.locate(event));
    const press = this.presses.get(event.pointerId);
    this.stage.redraw();
    if (!press) {
      this.canvas.style.cursor = this.oppositeEdge(pointer) === undefined ? '' : 'ew-resize';
      return;
    }
    const begins = !this.stage.dragging;
    const distance = Math.hypot(pointer.x - press.start.x, pointer.y - press.start.y);
    if (begins && distance < DRAG_THRESHOLD_PX) return;
    this.stage.dragging = true;
    const other = [...this.presses.values()].find((each) => each !== press);
    if (other) this.pinch(other.last.x, press.last.x, pointer.x);
    else if (press.pans) {
      pan((press.last.x - pointer.x) / this.canvas.clientWidth);
      this.scroller.scrollTop += press.last.y - pointer.y;
    } else this.dragRange(press, pointer, begins);
    press.last = pointer;
  }

  release(event: PointerEvent): void {
    if (!this.presses.delete(event.pointerId)) return;
    if (!this.stage.dragging && event.type === 'pointerup' && event.button === 0) {
      const selection = this.selectionAt(event);
      if (selection) select(selection);
      else update({ selection: null, range: null });
    }
    this.stage.dragging &&= this.presses.size > 0;
    this.stage.redraw();
  }

  leave(): void {
    this.stage.pointer = undefined;
    this.stage.redraw();
  }

  zoomTo(event: MouseEvent): void {
    const selection = this.selectionAt(event);
    const hit = this.stage.hover.get()?.hit;
    // A cause spans its whole event, but selects only its longest step, which may be a sliver.
    if (hit?.band.track === 'path') fit({ from: hit.box.start, to: hit.box.end });
    else if (selection) fit(rangeOf(selection));
  }

  /** At one edge of the range, a drag moves that edge and keeps the other. */
  private oppositeEdge({ x }: Pointer): number | undefined {
    const scene = this.stage.scene();
    const range = scene?.state.range;
    if (!range) return undefined;
    const isAt = (time: number) => Math.abs(scene.scale.x(time) - x) <= DRAG_THRESHOLD_PX;
    return isAt(range.to) ? range.from : isAt(range.from) ? range.to : undefined;
  }

  private pinch(still: number, from: number, to: number): void {
    const gap = (x: number) => Math.max(Math.abs(x - still), 20);
    zoom(gap(from) / gap(to), still / this.canvas.clientWidth);
  }

  private dragRange({ startTime }: Press, pointer: Pointer, begins: boolean): void {
    const scale = this.stage.scene()?.scale;
    if (!scale) return;
    const time = scale.time(clamp(pointer.x, 0, scale.width));
    const from = Math.round(Math.min(time, startTime));
    const to = Math.max(from + 1, Math.round(Math.max(time, startTime)));
    update({ range: { from, to } }, begins ? 'push' : 'replace');
  }

  private selectionAt(event: MouseEvent) {
    const { x, y } = this.locate(event);
    const scene = this.stage.scene();
    const hit = scene && hitAt(scene, x, y);
    const ofBox = hit && selectionOf(hit);
    const ofArrow = scene && arrowAt(scene, x, y);
    // Each batch has a submit's arrow, which crosses the boxes of other lanes.
    return (ofArrow?.kind === 'gpu-work' && ofBox) || (ofArrow ?? ofBox);
  }

  private locate({ clientX, clientY }: MouseEvent): Pointer {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top, clientX, clientY };
  }
}

/** Returns the function that detaches them. */
export function attachGestures(stage: Stage, canvas: HTMLCanvasElement, scroller: HTMLElement) {
  const gestures = new Gestures(stage, canvas, scroller);
  const attached = new AbortController();
  const options = { signal: attached.signal, passive: false };
  canvas.addEventListener('wheel', (event) => gestures.wheel(event), options);
  canvas.addEventListener('pointerdown', (event) => gestures.press(event), options);
  canvas.addEventListener('pointermove', (event) => gestures.move(event), options);
  canvas.addEventListener('pointerup', (event) => gestures.release(event), options);
  canvas.addEventListener('pointercancel', (event) => gestures.release(event), options);
  canvas.addEventListener('pointerleave', () => gestures.leave(), options);
  canvas.addEventListener('dblclick', (event) => gestures.zoomTo(event), options);
  return () => attached.abort();
}
