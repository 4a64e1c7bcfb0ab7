// A plain text area, lying transparent over a coloured copy of its text.
import type { RefObject } from 'preact';
import { useRef } from 'preact/hooks';

const KEYWORDS =
  'all and as asc between by case cast cross desc distinct else end except exists explain filter ' +
  'from glob group having in inner intersect is join left like limit not null offset on or order ' +
  'over partition recursive select then union using values when where window with';

const TOKEN_PATTERNS = {
  comment: String.raw`--.*|/\*[^]*?(?:\*/|$)`,
  string: "'[^']*'?",
  number: String.raw`\b\d[\w.]*`,
  keyword: String.raw`\b(?:${KEYWORDS.replaceAll(' ', '|')})\b`,
  plain: String.raw`"[^"]*"?|\w+|\s+|[^]`,
};
const TOKEN = new RegExp(
  Object.values(TOKEN_PATTERNS)
    .map((pattern) => `(${pattern})`)
    .join('|'),
  'gi',
);

function coloured(text: string) {
  return [...text.matchAll(TOKEN)].map(([token, ...groups], index) => {
    const kind = Object.keys(TOKEN_PATTERNS)[groups.findIndex(Boolean)];
    return kind === 'plain' ? (
      token
    ) : (
      <span key={index} class={`sql-${kind}`}>
        {token}
      </span>
    );
  });
}

interface EditorProps {
  areaRef: RefObject<HTMLTextAreaElement>;
  text: string;
  onChange: (text: string) => void;
  onKeyDown: (event: KeyboardEvent) => void;
}

export function Editor({ areaRef, text, onChange, onKeyDown }: EditorProps) {
  const copy = useRef<HTMLPreElement>(null);
  return (
    <div class="panel sql-editor">
      <pre ref={copy} aria-hidden="true">
        {coloured(`${text}\n`)}
      </pre>
      <textarea
        ref={areaRef}
        aria-label="SQL"
        spellcheck={false}
        value={text}
        onInput={(event) => onChange(event.currentTarget.value)}
        onScroll={(event) => copy.current?.scrollTo(0, event.currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
      />
    </div>
  );
}
