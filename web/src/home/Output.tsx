// The end of a launched title's log.
import { useLayoutEffect, useRef } from 'preact/hooks';
import { fetchTable } from '../api/client';
import { useLoad } from '../api/hooks';
import { Card } from '../ui/Card';
import { homeUrl } from './live';

export function Output({ path, size }: { path: string; size: number }) {
  const { data } = useLoad(String(size), (signal) =>
    fetchTable<{ line: string }>(homeUrl('log'), signal),
  );
  const box = useRef<HTMLPreElement>(null);
  // It follows new lines unless the user has scrolled up.
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [data]);
  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    const { scrollTop, clientHeight, scrollHeight } = currentTarget;
    follows.current = scrollTop + clientHeight >= scrollHeight - 2;
  };
  const tools = (
    <span class="muted clip" title={path}>
      {path}
    </span>
  );
  return (
    <Card title="Output" tools={tools}>
      <pre class="output scroll" ref={box} tabIndex={0} onScroll={onScroll}>
        {size === 0 && <span class="muted">Nothing yet.</span>}
        {data?.rows.map(({ line }) => line).join('\n')}
      </pre>
    </Card>
  );
}
