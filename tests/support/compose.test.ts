import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { cachePath, PACKAGE_ROOT } from '../../src/support/paths.ts';

const { services } = parse(readFileSync(join(PACKAGE_ROOT, 'compose.yaml'), 'utf8'), { merge: true });
afterEach(() => vi.unstubAllEnvs());

test.each(['run', 'worker'])("Compose's %s keeps its caches where a user with no home can write", (name) => {
  const env = { HOME: '/', NG_CACHE_DIR: undefined, ...services[name].environment };
  for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value);
  for (const path of [cachePath('hub'), env.npm_config_cache]) expect(path).toMatch(/^\/tmp\//);
});
