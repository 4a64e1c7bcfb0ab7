// A canvas that draws in CSS pixels and lands on whole device pixels, and the colours of boxes.
import { dataColor, theme, token } from '../ui/theme';

const PALETTE_SIZE = 256;
const MEASURED_LIMIT = 5000;
/** In levels of a channel, from 0 to 255. */
const LEAST_CONTRAST = 32;
const CONTRAST_STEP = 64;
const DARK_INK = '#14171c';
const LIGHT_INK = '#ffffff';

const hexColors = new Map<number, string>();
const inks = new Map<string, string>();
const widths = new Map<string, number>();

theme.subscribe(() => hexColors.clear());

const channelsOf = (rgb: number) => [16, 8, 0].map((shift) => (rgb >> shift) & 255);

/** A colour that would vanish on the surface, such as white on white, moves away from it. */
function visibleOn(surface: string, rgb: number): string {
  const under = channelsOf(parseInt(surface.slice(1), 16));
  const own = channelsOf(rgb);
  const isLost = own.every((level, i) => Math.abs(level - (under[i] ?? 0)) < LEAST_CONTRAST);
  const shift = !isLost ? 0 : inkOn(surface) === DARK_INK ? -CONTRAST_STEP : CONTRAST_STEP;
  return `#${own.map((level) => (level + shift).toString(16).padStart(2, '0')).join('')}`;
}

/** Takes 0xFFrrggbb, or a place in the palette. */
export function cssColor(color: number): string {
  if (color < PALETTE_SIZE) return dataColor(color);
  let hex = hexColors.get(color);
  if (!hex) hexColors.set(color, (hex = visibleOn(token('--surface'), color & 0xffffff)));
  return hex;
}

/** A colour for text on `background`, which is #rrggbb. */
export function inkOn(background: string): string {
  let ink = inks.get(background);
  if (!ink) {
    const rgb = parseInt(background.slice(1), 16);
    const light = 0.299 * (rgb >> 16) + 0.587 * ((rgb >> 8) & 255) + 0.114 * (rgb & 255);
    inks.set(background, (ink = light > 132 ? DARK_INK : LIGHT_INK));
  }
  return ink;
}

export class Painter {
  readonly context: CanvasRenderingContext2D;
  readonly ratio = devicePixelRatio;
  private color = '';
  private alpha = 1;

  /** Sizes the canvas and clears it. */
  constructor(
    canvas: HTMLCanvasElement,
    readonly width: number,
    readonly height: number,
  ) {
    const [columns, rows] = [Math.round(width * this.ratio), Math.round(height * this.ratio)];
    if (canvas.width !== columns || canvas.height !== rows) {
      Object.assign(canvas, { width: columns, height: rows });
      canvas.style.width = `${columns / this.ratio}px`;
      canvas.style.height = `${rows / this.ratio}px`;
    }
    const context = canvas.getContext('2d', { alpha: false });
    if (!context) throw new Error('this browser cannot draw on a canvas');
    this.context = context;
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.font = `11px ${token('--font-sans')}`;
    context.textBaseline = 'middle';
    context.globalAlpha = 1;
    this.fill(token('--surface')).rect(0, 0, width, height);
  }

  fill(color: string, alpha = 1): this {
    if (color !== this.color) this.context.fillStyle = this.color = color;
    if (alpha !== this.alpha) this.context.globalAlpha = this.alpha = alpha;
    return this;
  }

  /** Is at least a pixel wide. Its edges may lie any distance off the canvas. */
  span(left: number, right: number, top: number, height: number): this {
    const x = this.snap(Math.max(left, -4));
    const width = Math.max(this.snap(Math.min(right, this.width + 4)) - x, 1);
    const y = this.snap(top);
    this.context.fillRect(x, y, width, this.snap(top + height) - y);
    return this;
  }

  /** Draws an image that is as wide as the canvas. */
  stretch(image: HTMLCanvasElement, top: number, height: number): void {
    const y = this.snap(top);
    this.fill(this.color).context.imageSmoothingEnabled = false;
    this.context.drawImage(image, 0, y, image.width / this.ratio, this.snap(top + height) - y);
  }

  rect(x: number, y: number, width: number, height: number): this {
    return this.span(x, x + width, y, height);
  }

  outline(left: number, right: number, top: number, height: number, weight: number): void {
    this.span(left, right, top, weight).span(left, right, top + height - weight, weight);
    this.rect(left, top, weight, height).rect(right - weight, top, weight, height);
  }

  /** Takes x, y, x, y... */
  polygon(...points: number[]): void {
    this.context.beginPath();
    for (let i = 0; i < points.length; i += 2)
      this.context.lineTo(points[i] ?? 0, points[i + 1] ?? 0);
    this.context.fill();
  }

  measure(text: string): number {
    let width = widths.get(text);
    if (width === undefined) {
      if (widths.size > MEASURED_LIMIT) widths.clear();
      widths.set(text, (width = this.context.measureText(text).width));
    }
    return width;
  }

  /** Shortens the text to fit `room`. Returns the width that it took. */
  text(text: string, x: number, middle: number, room = Infinity): number {
    const width = this.measure(text);
    const kept = Math.floor(((room - 9) / width) * text.length);
    if (width > room && kept < 2) return 0;
    const shown = width > room ? `${text.slice(0, kept).trimEnd()}…` : text;
    this.context.fillText(shown, this.snap(x), this.snap(middle), Math.min(room, width + 1));
    return Math.min(width, room);
  }

  /** Text on a plate of its own, centred on `x` but kept on the canvas. */
  tag(text: string, x: number, middle: number, background: string, ink: string): void {
    const width = this.measure(text) + 10;
    const left = Math.max(0, Math.min(x - width / 2, this.width - width));
    this.fill(background).context.beginPath();
    this.context.roundRect(this.snap(left), this.snap(middle - 8), width, 16, 3);
    this.context.fill();
    this.fill(ink).text(text, left + 5, middle + 0.5);
  }

  private snap(value: number): number {
    return Math.round(value * this.ratio) / this.ratio;
  }
}
