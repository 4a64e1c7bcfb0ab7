// A titled box on a page that scrolls.
import type { ComponentChildren } from 'preact';

interface CardProps {
  title: string;
  /** Follows the title. */
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

export function Card({ title, tools, children, class: extraClass = '' }: CardProps) {
  return (
    <section class={`card ${extraClass}`} aria-label={title}>
      <header>
        <h2 class="clip">{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}
