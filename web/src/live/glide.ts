// Moves the timeline along with a growing capture. Each new picture is drawn once and slid into
// place by the browser's compositor, since drawing at every frame would take a core from the title.
import type { RefObject } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { grown, openCapture } from '../api/captures';
import { store } from '../state/store';
import type { Stage } from '../timeline/stage';
import { currentViewport, isFollowing, setViewport } from '../timeline/viewport';

/** A picture that would move by more than this many widths just replaces the last. */
const LONGEST_GLIDE = 0.6;
/** The time between two checkpoints. After a late one, the picture moves faster. */
const LONGEST_GLIDE_MS = 500;

class Glide {
  /** The last picture, which fills the left edge until the new one has arrived there. */
  private readonly before = document.createElement('canvas');
  private shown = currentViewport();
  private animations: Animation[] = [];

  constructor(private readonly canvas: HTMLCanvasElement) {}

  /** Call it just before a picture is drawn. */
  advance(): void {
    const [last, next] = [this.shown, currentViewport()];
    const step = next.to - last.to;
    const widths = step / (next.to - next.from);
    if (isFollowing() && step === 0) return;
    this.end();
    const keepsScale = Math.abs(next.from - last.from - step) < 1;
    const isCalm = matchMedia('(prefers-reduced-motion: reduce)').matches;
    if (isFollowing() && keepsScale && widths < LONGEST_GLIDE && !isCalm && this.canvas.width) {
      this.slide(widths * this.canvas.clientWidth, Math.min(step / 1e6, LONGEST_GLIDE_MS));
    }
  }

  /** Stops where the picture is, so that a gesture meets what the pointer is over. */
  pause(): void {
    if (!isFollowing()) return;
    const { from, to } = this.shown;
    const offsetPx = new DOMMatrix(getComputedStyle(this.canvas).transform).e;
    const offset = (offsetPx / this.canvas.clientWidth) * (to - from);
    setViewport({ from: from - offset, to: to - offset }, 'push');
  }

  end(): void {
    for (const animation of this.animations.splice(0)) animation.cancel();
    this.before.remove();
    this.shown = currentViewport();
  }

  private slide(distancePx: number, duration: number): void {
    const { before, canvas } = this;
    const ratio = canvas.width / canvas.clientWidth;
    Object.assign(before, { width: Math.ceil(distancePx * ratio), height: canvas.height });
    Object.assign(before.style, {
      width: `${before.width / ratio}px`,
      height: canvas.style.height,
    });
    before.getContext('2d')?.drawImage(canvas, 0, 0);
    canvas.after(before);
    const move = (element: HTMLElement, fromPx: number) =>
      element.animate(
        [fromPx, fromPx - distancePx].map((x) => ({ transform: `translateX(${x}px)` })),
        { duration, fill: 'forwards' },
      );
    this.animations = [move(before, 0), move(canvas, distancePx)];
  }
}

export function useGlide(stage: Stage, canvas: RefObject<HTMLCanvasElement>): void {
  useLayoutEffect(() => {
    const plot = canvas.current?.parentElement;
    if (!canvas.current || !plot || !openCapture().growing) return;
    const glide = new Glide(canvas.current);
    stage.beforePicture = () => glide.advance();
    const attached = new AbortController();
    for (const type of ['pointerdown', 'wheel']) {
      plot.addEventListener(type, () => glide.pause(), { capture: true, signal: attached.signal });
    }
    const endings = [grown.subscribe(() => stage.draw()), store.subscribe(() => glide.end())];
    return () => {
      attached.abort();
      for (const end of endings) end();
    };
  }, [stage, canvas]);
}
