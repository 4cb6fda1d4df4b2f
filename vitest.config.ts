import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Tests that need a real peer, or that start and kill processes by the dozen. */
const SECOND_TIER = ['tests/peers/**/*.test.ts', 'tests/**/*.slow.test.ts'];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^ng-gym$/, replacement: source('src/index.ts') },
      { find: /^ng-gym\/(run|toolkit|workspace)$/, replacement: source('src/$1.ts') },
      { find: /^ng-gym\/(math|code)$/, replacement: source('src/rewards/$1/index.ts') },
    ],
  },
  test: {
    projects: [
      {
        extends: true,
        test: {
          name: 'quick',
          include: ['tests/**/*.test.ts'],
          exclude: SECOND_TIER,
          testTimeout: 60_000,
          // Many tests wait on timers and children, so even two cores are worth three files at once.
          maxWorkers: Math.max(3, availableParallelism() - 1),
          // Loading the source anew for each file would take longer than most files do.
          isolate: false,
          globalSetup: 'tests/helpers/scratch.ts',
          // These tests reach nothing outside, and each start of Node would parse the certificates.
          env: { NODE_EXTRA_CA_CERTS: '' },
        },
      },
      {
        extends: true,
        test: {
          name: 'peers',
          include: SECOND_TIER,
          maxWorkers: Math.max(2, availableParallelism() - 1),
          sequence: { groupOrder: 1 },
          testTimeout: 600_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
