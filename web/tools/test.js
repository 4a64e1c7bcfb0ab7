// Runs tests/*.test.ts in one process, so that they share one browser and one recording of the
// demo. Arguments pick files: `npm test -- summary`. Others are run as they are, with the harness:
// `npm test -- /tmp/look.ts`.
import { build } from 'esbuild';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, resolve } from 'node:path';
import process from 'node:process';

const named = process.argv.slice(2);
const files = named.length
  ? named.map((name) => resolve(name.endsWith('.ts') ? name : `tests/${name}.test.ts`))
  : readdirSync('tests')
      .filter((name) => name.endsWith('.test.ts'))
      .map((name) => resolve('tests', name));

const suites = files.map(
  (file) =>
    `describe(${JSON.stringify(basename(file))}, () => { require(${JSON.stringify(file)}); });`,
);
const outfile = resolve(`node_modules/.cache/tests.cjs`);
await build({
  stdin: {
    contents: `const { after, describe } = require('node:test');
      describe('viewer', () => { after(require('./tests/harness').endAll); ${suites.join('\n')} });`,
    resolveDir: '.',
  },
  outfile,
  bundle: true,
  platform: 'node',
  packages: 'external',
  sourcemap: 'inline',
  logLevel: 'warning',
});
process.setSourceMapsEnabled(true);
createRequire(import.meta.url)(outfile);
