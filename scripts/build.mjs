// Builds dist/. The libraries on the start-up path are bundled, because loading their many small files would
// take longer than the rest of a launch. `--no-types` skips the declarations.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { build as buildPage } from 'vite';
import { stableShapes } from './stable-shapes.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const BUNDLED = [
  '@exodus/bytes',
  'ajv',
  'commander',
  'cookie',
  'eventsource-parser',
  'express',
  'fastest-levenshtein',
  'p-limit',
  'prom-client',
  'stream-chain',
  'stream-json',
  'typebox',
  'undici',
  'write-file-atomic',
  'yaml',
];
const SOURCE_FOLDERS = ['src', 'resources_servers', 'agents', 'model_servers'];
const ENTRY =
  /^src\/(index|run|toolkit|workspace|rewards\/(math|code)\/index|cli\/main)\.ts$|^(?!src)[^/]+\/[^/]+\/app\.ts$|\.worker\.ts$/;

/**
 * The licence of each package whose code is in the bundle.
 * @param {string[]} inputs
 * @returns {string}
 */
function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  const sections = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
  });
  return sections.join(`\n${'-'.repeat(80)}\n`);
}

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const entryPoints = SOURCE_FOLDERS.filter(existsSync)
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => ENTRY.test(file) && !file.includes('node_modules'));

/** @param {{ value: string }} declaration */
function keepFirst(declaration) {
  declaration.value = declaration.value.replace(/,.*/s, '');
}

rmSync('dist', { recursive: true, force: true });
const page = buildPage({
  root: 'viewer',
  configFile: false,
  logLevel: 'error',
  // KaTeX offers each font in three formats, and every browser that the page runs in reads the first.
  css: {
    postcss: { plugins: [{ postcssPlugin: 'woff2-only', Once: (sheet) => void sheet.walkDecls('src', keepFirst) }] },
  },
  // Nothing is inlined, since the page's content security policy allows only its own files.
  build: {
    outDir: '../dist/viewer',
    emptyOutDir: false,
    assetsInlineLimit: 0,
    modulePreload: false,
    rolldownOptions: { checks: { bundlerTimings: false } },
  },
});
const { metafile } = await build({
  entryPoints,
  outbase: '.',
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
    (name) => !BUNDLED.includes(name),
  ),
  // The bundled CommonJS libraries call require() for Node's own modules, and one hashes its file's name.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
  define: { __filename: 'import.meta.url' },
  plugins: [stableShapes],
  metafile: true,
  logLevel: 'warning',
});
const { output } = /** @type {{ output: { moduleIds?: string[] }[] }} */ (await page);
const pageInputs = output.flatMap((file) => file.moduleIds ?? []).map((id) => relative('.', id).replaceAll('\\', '/'));
writeFileSync('dist/THIRD_PARTY_LICENSES.txt', licencesOf([...Object.keys(metafile.inputs), ...pageInputs]));
if (existsSync('dist/src/cli/main.js')) chmodSync('dist/src/cli/main.js', 0o755);

if (!process.argv.includes('--no-types')) {
  writeFileSync(
    'dist/config.schema.json',
    execFileSync(process.execPath, ['dist/src/cli/main.js', 'schema'], { maxBuffer: 1 << 26 }),
  );
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json'], {
    stdio: 'inherit',
  });
}
