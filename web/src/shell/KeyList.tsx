// The list of keys that `?` opens.
import { Dialog } from '../ui/Dialog';
import { listKeys } from '../ui/keys';

const KEY_LABELS: Record<string, string> = {
  ArrowLeft: '←',
  ArrowRight: '→',
  ArrowUp: '↑',
  ArrowDown: '↓',
  Escape: 'Esc',
  ' ': 'Space',
};

function labelOf(name: string): string {
  return name.replace(/(?:\w+|.)$/, (key) =>
    key.length === 1 && key !== ' ' ? key.toUpperCase() : (KEY_LABELS[key] ?? key),
  );
}

export function KeyList({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keys" width={780} onClose={onClose}>
      <div class="scroll">
        <div class="key-list">
          {listKeys().map(({ title, bindings }) => (
            <section key={title}>
              <h3>{title}</h3>
              {bindings.map(({ keys, description }) => (
                <p key={description}>
                  <span class="spacer">{description}</span>
                  {keys.map((key) => (
                    <kbd key={key}>{labelOf(key)}</kbd>
                  ))}
                </p>
              ))}
            </section>
          ))}
        </div>
      </div>
    </Dialog>
  );
}
