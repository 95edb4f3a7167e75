import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Tests run the compiled code, which is what worker threads and child processes load.
    globalSetup: 'test/support/setup.ts',
    server: { deps: { external: [/\/dist\//] } },
    maxWorkers: 2,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/*.test.ts'], testTimeout: 90_000, hookTimeout: 90_000 } },
      {
        extends: true,
        test: { name: 'full', include: ['test/full/*.test.ts'], testTimeout: 600_000, hookTimeout: 600_000 },
      },
    ],
  },
});
