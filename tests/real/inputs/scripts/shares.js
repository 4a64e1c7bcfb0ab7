// Prints the CPU time that it measured in each of its phases.
const fs = require('fs');
const spent = {};
const threadTime = () => Number(fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[0]);

function Arithmetic() {
  let x = 1;
  for (let i = 0; i < 12e6; i++) x = x * 1.0000001 + 1e-9; // hot line
  return x;
}

function Fibonacci(n) {
  return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
}

function Recursion() {
  return Fibonacci(31) + 1;
}

function Sorting() {
  const list = [];
  for (let i = 0; i < 40000; i++) list.push(String((i * 7919) % 10007));
  return list.sort((a, b) => (a < b ? -1 : 1)).filter((text) => /^\d*7$/.test(text)).length;
}

for (const end = threadTime() + 1.5e9; threadTime() < end; ) {
  for (const work of [Arithmetic, Recursion, Sorting]) {
    const start = threadTime();
    work();
    spent[work.name] = (spent[work.name] ?? 0) + threadTime() - start;
  }
}
for (const [name, time] of Object.entries(spent)) console.log(name, time);
