// Which of a table's rows are on screen, for any number of rows.
import { useRef, useState } from 'preact/hooks';
import { useSize } from '../ui/size';

/** As --row-height. The header is one row too. */
export const ROW_PX = 22;

/** Browsers limit an element's height, so a longer list scrolls at a scale. */
const TALLEST_PX = 8_000_000;
const SPARE_ROWS = 6;

export function useWindow(count: number) {
  const scroller = useRef<HTMLDivElement>(null);
  const size = useSize(scroller);
  // `listTop` is exact, where a scaled `scrollTop` can't tell neighbouring rows apart.
  const [place, setPlace] = useState({ scrollTop: 0, listTop: 0 });

  const pagePx = Math.max(ROW_PX, size.height - ROW_PX);
  const heightPx = Math.min(count * ROW_PX, TALLEST_PX);
  const lastTop = Math.max(0, count * ROW_PX - pagePx);
  const scale = heightPx < TALLEST_PX ? 1 : lastTop / (heightPx - pagePx);
  const listTop = Math.min(place.listTop, lastTop);

  const moveTo = (top: number) => {
    if (!scroller.current) return;
    scroller.current.scrollTop = top / scale;
    setPlace({ scrollTop: scroller.current.scrollTop, listTop: Math.max(0, top) });
  };

  return {
    scroller,
    widthPx: size.width,
    heightPx,
    pageRows: Math.floor(pagePx / ROW_PX),
    first: Math.max(0, Math.floor(listTop / ROW_PX) - SPARE_ROWS),
    last: Math.min(count - 1, Math.ceil((listTop + pagePx) / ROW_PX) + SPARE_ROWS),
    topOf: (index: number) => index * ROW_PX + (scale === 1 ? 0 : place.scrollTop - listTop),
    show: (index: number) => {
      const top = index * ROW_PX;
      const isFar = top < listTop - pagePx || top > listTop + 2 * pagePx;
      if (isFar) moveTo(Math.min(lastTop, top - ROW_PX * Math.floor(pagePx / ROW_PX / 3)));
      else if (top < listTop) moveTo(top);
      else if (top + ROW_PX > listTop + pagePx) moveTo(top + ROW_PX - pagePx);
    },
    onScroll: () => {
      const scrollTop = scroller.current?.scrollTop ?? 0;
      setPlace((old) =>
        old.scrollTop === scrollTop ? old : { scrollTop, listTop: scrollTop * scale },
      );
    },
    onWheel: (event: WheelEvent) => {
      if (scale === 1 || event.deltaY === 0 || event.shiftKey) return;
      event.preventDefault();
      moveTo(listTop + event.deltaY);
    },
  };
}
