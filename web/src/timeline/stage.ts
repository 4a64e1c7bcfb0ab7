// Owns the timeline's canvas. It draws outside Preact, at most once in each frame of the screen.
import { latestDuration } from '../api/captures';
import { Observable } from '../state/observable';
import { store } from '../state/store';
import { drawScene } from './draw';
import { isFlames } from './layout';
import { Loader, type TrackId } from './loader';
import { Painter } from './paint';
import { hitAt, linkTracks, lossBands, type Hit, type Scene } from './scene';
import { currentViewport, isFollowing, Scale } from './viewport';

export type StageInputs = Omit<Scene, 'scale' | 'loader' | 'state'> & { width: number };

/** `x` and `y` are on the canvas; the client's coordinates place the tooltip. */
export interface Pointer {
  x: number;
  y: number;
  clientX: number;
  clientY: number;
}

export interface Hover {
  hit: Hit;
  pointer: Pointer;
  /** For a counter: its low, high and last value in the box. */
  values: readonly number[];
}

export class Stage {
  readonly loader = new Loader(latestDuration, () => {
    this.drawnShape = '';
    this.redraw();
  });
  readonly hover = new Observable<Hover | null>(null);
  readonly failure = new Observable<string | undefined>(undefined);
  /** By lane key. It only grows, so that lanes keep still while one pans. */
  readonly flameRows = new Observable<ReadonlyMap<string, number>>(new Map());
  pointer: Pointer | undefined;
  dragging = false;
  /** Called while the canvas still has the last picture. */
  beforePicture: (() => void) | undefined;
  private canvas: HTMLCanvasElement | null = null;
  private inputs: StageInputs | undefined;
  private frame = 0;
  /** The size and scroll position of the picture on the canvas; empty once newer strips have come. */
  private drawnShape = '';

  show(canvas: HTMLCanvasElement | null, inputs: StageInputs): void {
    this.canvas = canvas;
    this.inputs = inputs;
    // Lane names are elements, and must move in the same frame as the lanes.
    this.draw();
  }

  redraw(): void {
    this.frame ||= requestAnimationFrame(() => this.draw());
    this.canvas?.setAttribute('aria-busy', 'true');
  }

  reload(): void {
    this.loader.invalidate();
    this.redraw();
  }

  close(): void {
    this.loader.invalidate();
    this.canvas = null;
  }

  scene(): Scene | undefined {
    if (!this.inputs || this.inputs.width <= 0) return undefined;
    const scale = new Scale(currentViewport(), this.inputs.width);
    return { ...this.inputs, scale, loader: this.loader, state: store.get() };
  }

  /** Where zooming by keyboard is anchored, as a fraction of the width. */
  pointerFraction(): number | undefined {
    return this.pointer && this.inputs && this.pointer.x / this.inputs.width;
  }

  draw(): void {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    const scene = this.scene();
    if (!scene || !this.canvas) return;
    const tracks = new Map<string, TrackId>();
    for (const band of scene.window.lanes.flatMap((lane) => [...lane.bands, ...lossBands(lane)])) {
      tracks.set(`${band.track} ${band.lane}`, band);
    }
    this.loader.want(
      [...tracks.values(), ...linkTracks(scene)],
      scene.scale,
      scene.scale.width,
      isFollowing(),
    );
    this.canvas.setAttribute('aria-busy', String(this.loader.busy));

    // While a recording is followed, a picture without its newest strips would be replaced at once.
    const { height, scroll, layout } = scene.window;
    const shape = [scene.scale.width, height, scroll, layout.height].join();
    if (isFollowing() && this.loader.busy && shape === this.drawnShape) return;
    this.drawnShape = shape;
    this.beforePicture?.();
    const hovered = this.findHover(scene);
    drawScene(
      new Painter(this.canvas, scene.scale.width, scene.window.height),
      scene,
      hovered?.hit,
    );
    if (hovered || this.hover.get()) this.hover.set(hovered);
    if (this.failure.get() !== this.loader.error) this.failure.set(this.loader.error);
    this.growFlames(scene);
  }

  private findHover(scene: Scene): Hover | null {
    const { pointer } = this;
    const hit = pointer && !this.dragging && hitAt(scene, pointer.x, pointer.y);
    if (!hit) return null;
    const strip = this.loader.strips(hit.band)[hit.row];
    const place = 3 * (strip?.boxes.indexOf(hit.box) ?? 0);
    return { hit, pointer, values: strip?.values.slice(place, place + 3) ?? [] };
  }

  private growFlames({ window }: Scene): void {
    for (const { key, bands } of window.lanes) {
      const band = bands.find(({ track }) => isFlames(track));
      const rows = band ? this.loader.strips(band).length : 0;
      const known = this.flameRows.get();
      if (rows > (known.get(key) ?? 1)) this.flameRows.set(new Map(known).set(key, rows));
    }
  }
}
