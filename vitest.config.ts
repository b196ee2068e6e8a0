import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Tests wait for events, so these bounds only end a test that would otherwise hang.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
    // Most of a test's time is spent waiting for other processes.
    maxWorkers: 3,
  },
});
