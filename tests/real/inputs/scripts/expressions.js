// Has functions compiled and freed, and then spends its time in regular expressions, whose code takes their place.
for (let i = 0; i < 2000; i++) new Function('n', `return n + ${i}`)(1);
gc();
gc();

function Match() {
  const text = 'ab'.repeat(50000);
  for (let i = 0; i < 50; i++) {
    const expression = new RegExp(`[ab]{1,20}secret${i}|[ab]{1,20}c`);
    for (let round = 0; round < 3; round++) expression.test(round ? text : '');
  }
}

Match();
