// Starts the page of `export --to html`, which is made of the viewer's components.
import '../style/tokens.css';
import '../style/base.css';
import '../ui/ui.css';
import '../table/table.css';
import '../shell/shell.css';
import { render } from 'preact';
import { captures, type CaptureFacts } from '../api/captures';
import { messageOf, replaceServer } from '../api/client';
import { store, update } from '../state/store';
import { Failure } from '../ui/Notice';
import { answer } from './answers';
import { Page } from './Page';
import { readTable } from './tables';

const UNKNOWN = {
  id: 0,
  path: '',
  type: null,
  executable: null,
  calls: 0,
  counters: null,
  growing: 0,
};

try {
  replaceServer(answer);
  const [{ rows, notes }] = await Promise.all([
    readTable<CaptureFacts>('capture'),
    ...[...document.fonts].map((face) => face.load()),
  ]);
  // That table is the file's last.
  if (!rows[0]) throw new Error('This file is cut short. Ask its sender for it again.');
  const capture = { ...rows[0], ...UNKNOWN };
  captures.set([capture]);
  document.title = `${capture.name} – Tickscope`;
  const { from = 0, to = capture.duration } = capture;
  update({ capture: 0, viewport: store.get().viewport ?? { from, to } }, 'replace');
  render(<Page capture={capture} leftOut={notes} />, document.body);
} catch (error) {
  render(<Failure message={messageOf(error)} />, document.body);
}
