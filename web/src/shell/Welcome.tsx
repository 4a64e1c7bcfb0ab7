// What the viewer shows when it was given no capture.

const STEPS = [
  ['Record a program from its start', 'tickscope record -o game.tks -- ./game'],
  ['Or one that is running', 'tickscope record -o game.tks --name game --duration 10s'],
  ['Then open the capture', 'tickscope view game.tks'],
];

export function Welcome() {
  return (
    <div class="welcome">
      <h1>No capture is open</h1>
      {STEPS.map(([text, command]) => (
        <section key={command}>
          <p class="muted">{text}</p>
          <pre>{command}</pre>
        </section>
      ))}
    </div>
  );
}
