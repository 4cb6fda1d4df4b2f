import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^ng-gym$/, replacement: source('src/index.ts') },
      { find: /^ng-gym\/(run|toolkit)$/, replacement: source('src/$1.ts') },
      { find: /^ng-gym\/math$/, replacement: source('src/rewards/math/index.ts') },
    ],
  },
  test: {
    // Most tests wait on child processes, so even two cores are worth two files at once.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    projects: [
      {
        extends: true,
        test: { name: 'quick', include: ['tests/**/*.test.ts'], exclude: ['tests/peers/**'], testTimeout: 60_000 },
      },
      {
        extends: true,
        test: {
          name: 'peers',
          include: ['tests/peers/**/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
