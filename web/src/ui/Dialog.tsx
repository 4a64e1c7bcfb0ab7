// A modal dialog. It is open while it is rendered.
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { IconButton } from './Icon';
import { ToolbarContext } from './Toolbar';

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
  footer?: ComponentChildren;
  /** In pixels; the window limits both. Without a height it fits its content. */
  width?: number;
  height?: number;
}

export function Dialog({ title, onClose, children, footer, width = 480, height }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  // Back leads to another state, which the dialog was not opened for.
  useLayoutEffect(() => {
    addEventListener('popstate', onClose);
    return () => removeEventListener('popstate', onClose);
  }, [onClose]);
  return (
    <dialog
      ref={element}
      aria-label={title}
      style={{ width, height }}
      onClose={onClose}
      onPointerDown={(event) => event.target === event.currentTarget && onClose()}
    >
      <header>
        <h2 class="clip">{title}</h2>
        <IconButton icon="close" label="Close" onClick={onClose} />
      </header>
      <div class="panel">
        <ToolbarContext.Provider value={null}>{children}</ToolbarContext.Provider>
      </div>
      {footer && <footer>{footer}</footer>}
    </dialog>
  );
}
