import { defineConfig } from "vitest/config";

/** These need more than Node and git, such as a browser. `.ci/run` installs it. */
const SYSTEM_TESTS = "test/**/*.system.test.ts";

export default defineConfig(({ mode }) => ({
  test: {
    ...(mode === "system" ? { include: [SYSTEM_TESTS] } : { include: ["test/**/*.test.ts"], exclude: [SYSTEM_TESTS] }),
    // Tests wait for events, so these bounds only end a test that would otherwise hang.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
    // Most of a test's time is spent waiting for other processes.
    maxWorkers: 3,
  },
}));
