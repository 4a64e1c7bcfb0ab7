// Starts the viewer. The shared styles come first, so that a panel's own can override them.
import './style/tokens.css';
import './style/base.css';
import './ui/ui.css';
import './table/table.css';
import './shell/shell.css';
import { render } from 'preact';
import { captures, type CaptureFacts } from './api/captures';
import { fetchTable, messageOf } from './api/client';
import { App } from './shell/App';
import { update } from './state/store';
import { Failure } from './ui/Notice';

try {
  // A canvas measures and draws with whatever face is ready, so wait for both.
  const [list] = await Promise.all([
    fetchTable<CaptureFacts>('api/captures'),
    ...[...document.fonts].map((face) => face.load()),
  ]);
  captures.set(list.rows);
  if (!location.hash && list.rows[0]?.growing) update({ tab: 'timeline' }, 'replace');
  render(<App />, document.body);
} catch (error) {
  render(<Failure message={messageOf(error)} onRetry={() => location.reload()} />, document.body);
}
