// Bundles the viewer into the folder named by the first argument. The program embeds each file.
import { build } from 'esbuild';
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import process from 'node:process';

const outdir = process.argv[2] ?? '../build/web/bundle';

await build({
  entryPoints: { viewer: 'src/main.tsx', standalone: 'src/standalone/main.tsx' },
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome111', 'firefox115', 'safari16'],
  loader: { '.woff2': 'dataurl' },
  logLevel: 'warning',
});
for (const name of ['index.html', 'icon.svg']) {
  await copyFile(join('src', name), join(outdir, name));
}

const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));
const bundled = Object.keys(dependencies).filter((name) => name !== 'esbuild');
const notices = bundled.map(
  async (name) => `${name}\n\n${await readFile(join('node_modules', name, 'LICENSE'), 'utf8')}`,
);
await writeFile(join(outdir, 'licenses.txt'), (await Promise.all(notices)).join('\n\n'));
