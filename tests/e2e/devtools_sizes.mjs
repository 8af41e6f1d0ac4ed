// Loads a heap snapshot with Chrome DevTools' own code, and prints each node's name and retained size.
// Usage: node devtools_sizes.mjs FILE SCRATCH_DIRECTORY
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

const [file, scratch] = process.argv.slice(2);
const tools = createRequire(new URL('../browser/package.json', import.meta.url));
const frontEnd = path.join(path.dirname(tools.resolve('chrome-devtools-frontend/package.json')), 'front_end');

// The package lacks this file, which DevTools' own build generates.
const locales = {
  name: 'locales',
  setup(build) {
    build.onResolve({ filter: /\/locales\.js$/ }, () => ({ path: 'locales', namespace: 'made' }));
    build.onLoad({ filter: /./, namespace: 'made' }, () => ({
      contents: `export const DEFAULT_LOCALE = 'en-US', LOCALES = [DEFAULT_LOCALE], BUNDLED_LOCALES = LOCALES;
                 export const REMOTE_FETCH_PATTERN = '', LOCAL_FETCH_PATTERN = '';`,
    }));
  },
};
const bundle = path.join(scratch, 'worker.mjs');
await tools('esbuild').build({
  entryPoints: [path.join(frontEnd, 'entrypoints/heap_snapshot_worker/heap_snapshot_worker.ts')],
  outfile: bundle,
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node18',
  plugins: [locales],
  logLevel: 'error',
});

Promise.withResolvers ??= function () {
  const parts = {};
  parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
  return parts;
};
const worker = await import(pathToFileURL(bundle));
const loader = new worker.HeapSnapshotLoader.HeapSnapshotLoader();
loader.write(fs.readFileSync(file, 'utf8'));
loader.close();
const channel = new MessageChannel();
new worker.HeapSnapshot.SecondaryInitManager(channel.port2);
const snapshot = await loader.buildSnapshot(channel.port1);
channel.port1.close();

const lines = [];
for (const nodes = snapshot.allNodes(); nodes.hasNext(); nodes.next()) {
  lines.push(`${nodes.item().rawName()}|${nodes.item().retainedSize()}\n`);
}
process.stdout.write(lines.join(''));
