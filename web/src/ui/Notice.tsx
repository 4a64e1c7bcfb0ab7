// What a panel shows in place of data, or above it.
import type { ComponentChildren } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { Icon } from './Icon';

/** Says why there is nothing, and (as children) what would fill the panel. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="notice">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Failure({ message, onRetry }: { message: string; onRetry?: () => void }) {
  return (
    <div class="notice failure" role="alert">
      <Icon name="warning" />
      <p>{message}</p>
      {onRetry && <button onClick={onRetry}>Try again</button>}
    </div>
  );
}

export function Banner({ children }: { children: ComponentChildren }) {
  return (
    <div class="banner" role="status">
      <Icon name="warning" />
      <span>{children}</span>
    </div>
  );
}

/** Lies over the top of its .panel, and shows only once the work has taken a moment. */
export function Progress({ onCancel }: { onCancel?: () => void }) {
  return (
    <div class="progress">
      <div class="progress-bar" role="progressbar" aria-label="Working" />
      {onCancel && (
        <div class="progress-note">
          Working…
          <button onClick={onCancel}>Cancel</button>
        </div>
      )}
    </div>
  );
}

/** Keeps a fault in one panel from blanking the others. */
export function Guard({ children }: { children: ComponentChildren }) {
  const [fault, reset] = useErrorBoundary(reportError) as [unknown, () => void];
  if (!(fault instanceof Error)) return <>{children}</>;
  return <Failure message={`This panel failed: ${fault.message}`} onRetry={reset} />;
}
