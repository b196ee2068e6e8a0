import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/conformance/requirements.ts"],
    reporters: "verbose",
    hookTimeout: 600_000,
  },
});
