// A crowded row of boxes as one line of pixels, stretched to the row's height. A canvas draws that
// far faster than a thousand rectangles.
import type { Painter } from './paint';

const rgbs = new Map<string, number>();
let line: { context: CanvasRenderingContext2D; image: ImageData; pixels: Uint32Array } | undefined;

/** #rrggbb in the order of an ImageData's bytes. */
function rgbOf(color: string): number {
  let rgb = rgbs.get(color);
  if (rgb === undefined) {
    const value = parseInt(color.slice(1), 16);
    rgbs.set(color, (rgb = (value >> 16) | (value & 0xff00) | ((value & 0xff) << 16)));
  }
  return rgb;
}

function lineOf(width: number): NonNullable<typeof line> {
  if (line?.image.width === width) return line;
  const canvas = Object.assign(document.createElement('canvas'), { width, height: 1 });
  const context = canvas.getContext('2d', { willReadFrequently: true });
  if (!context) throw new Error('this browser cannot draw on a canvas');
  const image = context.createImageData(width, 1);
  return (line = { context, image, pixels: new Uint32Array(image.data.buffer) });
}

/** All share their pixels, so draw each before starting the next. */
export class Ribbon {
  private readonly line;

  constructor(private readonly painter: Painter) {
    this.line = lineOf(painter.context.canvas.width);
    this.line.pixels.fill(0);
  }

  /** As Painter's. Where two overlap, the stronger stays. */
  span(left: number, right: number, color: string, alpha: number): void {
    const { pixels } = this.line;
    const { ratio } = this.painter;
    const first = Math.round(left * ratio);
    const end = Math.min(pixels.length, Math.max(Math.round(right * ratio), first + ratio));
    const strength = Math.round(alpha * 255);
    const pixel = (strength << 24) | rgbOf(color);
    for (let x = Math.max(first, 0); x < end; x++) {
      if ((pixels[x] ?? 0) >>> 24 <= strength) pixels[x] = pixel;
    }
  }

  draw(top: number, height: number): void {
    this.line.context.putImageData(this.line.image, 0, 0);
    this.painter.stretch(this.line.context.canvas, top, height);
  }
}
