// A line of text that loses its middle where room is short, since names that look alike mostly
// differ at the end.

const TAIL_CHARACTERS = 10;

/** Put it inside an element of the class "abridged". */
export function Abridged({ text }: { text: string }) {
  const characters = [...text];
  const cut = Math.max(0, characters.length - TAIL_CHARACTERS);
  return (
    <>
      <span class="clip">{characters.slice(0, cut).join('')}</span>
      <span class="clip">{characters.slice(cut).join('')}</span>
    </>
  );
}
