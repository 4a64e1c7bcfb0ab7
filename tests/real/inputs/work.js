// Reads a number of rounds from the pipe "input". Each has garbage, a timer and a folder.
const crypto = require("crypto");
const fs = require("fs");
const timers = require("timers/promises");
const zlib = require("zlib");

async function main() {
  const rounds = Number(await fs.promises.readFile("input", "utf8"));
  for (let round = 0; round < rounds; round++) {
    const items = Array.from({ length: 5000 }, (_, index) => ({ key: (index * round) % 1009 }));
    const text = JSON.stringify(items.sort((left, right) => left.key - right.key));
    fs.mkdirSync("folder");
    fs.rmdirSync("folder");
    await timers.setTimeout(1);
    console.log(crypto.createHash("sha256").update(zlib.gzipSync(text)).digest("hex"));
  }
  process.exitCode = 3;
}

main();
