// What must not grow with the number of repositories or sessions.

import { expect, test, vi } from "vitest";
import { Listing } from "../../dist/src/master/catalog/listing.js";
import { memoizedAdapter } from "../../src/config/entry/adapt-entry.js";
import { loadSettings } from "../../src/config/load.js";
import { SettingsStore } from "../../src/config/settings-store.js";
import { AccessPolicy, FULL_ACCESS, MAIN_PROFILE } from "../../src/master/context/access.js";
import { findResumableCall, LegacyCall } from "../../src/master/mcp/legacy-call.js";
import { SessionTable } from "../../src/master/mcp/session-table.js";
import { CallTracker } from "../../src/master/routing/call-tracker.js";
import { Questions } from "../../src/master/routing/questions.js";
import { until } from "../support/processes.js";
import { sandbox } from "../support/sandbox.js";

test("a server that starts nowhere is tried in each repository, but keeps at most two workers", async () => {
  const box = sandbox();
  const names = ["a", "b", "c", "d"];
  const gateway = await box.serve({
    repositories: Object.fromEntries(names.map((name) => [name, box.repo(name, {})])),
    mcpServers: { typo: { command: "no-such-command" } },
  });
  // A reload brings on the next attempt, which would otherwise come after 30 s.
  await until(async () => {
    await gateway.reload();
    const { repos } = await gateway.status();
    expect(repos.filter(({ state }) => state === "ready" || state === "starting").length).toBeLessThanOrEqual(2);
    return repos.at(-1).servers[0].error?.includes("no-such-command");
  });
  await expect.poll(() => gateway.children()).toHaveLength(1);
});

test("a listing judges each tool once for all repositories that are alike, and still gives each its own server", () => {
  const box = sandbox();
  const repositories = Object.fromEntries(
    Array.from({ length: 100 }, (_, index) => [`r${index}`, { path: `/r${index}` }]),
  );
  repositories.r50.readOnly = true;
  box.writeConfig({ repositories, mcpServers: { big: { command: "big", args: ["${repo.name}"] } } });
  const settings = new SettingsStore(loadSettings(box.configFile));
  const policy = new AccessPolicy(settings);
  const decisions = vi.spyOn(policy, "whyDenied");
  const tools = Array.from({ length: 200 }, (_, index) => ({ name: `t${index}`, inputSchema: { type: "object" } }));
  const offer = { tools };
  const { entries } = new Listing("tools", FULL_ACCESS, {
    policy,
    offerOf: () => offer,
    strayPatterns: new Set(),
    sharedServers: [],
    isOnForge: () => false,
    serversOf: (repo) => settings.repo(repo)?.servers ?? [],
  });
  expect(decisions.mock.calls.length).toBeLessThan(4 * tools.length);
  const { providers } = entries.get("big__t7");
  expect(providers.size).toBe(99);
  expect(providers.has("r50")).toBe(false);
  expect(providers.get("r73").server.launch.args).toEqual(["r73"]);
});

test("an entry is adapted once for all repositories, except where it means something else", () => {
  const box = sandbox();
  box.write("odd/my server", "");
  const adapt = memoizedAdapter({ values: {}, variables: new Map() });
  const adaptIn = (folder) =>
    adapt({ command: "my server" }, { hasCheckout: true, folders: [box.path(folder)], inheritedNames: [] });
  expect(adaptIn("api")).toBe(adaptIn("web"));
  expect([adaptIn("api").entry.command, adaptIn("odd").entry.command]).toEqual(["my", "my server"]);
});

test("short sessions push out neither a session in use nor the fact that one has ended", () => {
  const table = new SessionTable("key", {
    subscriptions: { remove() {} },
    preferences: { of: () => ({}), forget() {} },
  });
  const create = () => table.create(MAIN_PROFILE, "2025-11-25", "test", {});
  const find = ({ id }) => table.find(MAIN_PROFILE, { "mcp-session-id": id });
  const [inUse, ended, forgotten] = [create(), create(), create()];
  ended.session.end();
  for (let count = 0; count < 5000; count++) {
    create();
    if (count % 500 === 0) find(inUse);
  }
  expect([...table.all]).toHaveLength(2000);
  expect(find(inUse)).toBe(inUse.session);
  expect(() => find(ended)).toThrow("This session has ended");
  expect(find(forgotten).claims).toEqual(forgotten.session.claims);
});

test("answers that wait for their clients to come back are held to 32 MiB", () => {
  const answer = "x".repeat(1024 * 1024);
  const eventIds = Array.from({ length: 40 }, (_, id) => {
    const lostResponse = { finish() {}, wasLost: true };
    const call = new LegacyCall(id, "nonce", lostResponse);
    call.primeStream();
    const [, eventId] = /id: (.*)/.exec(lostResponse.prelude());
    call.finish(answer);
    return eventId;
  });
  expect(eventIds.filter((eventId) => findResumableCall(eventId, "nonce"))).toEqual(eventIds.slice(-31));
});

test("a tool whose questions pile up loses its own oldest, not another tool's", async () => {
  const tracker = new CallTracker();
  const questions = new Questions("a signing key that is long enough", tracker);
  const released = [];
  const hold = (subject) =>
    questions.hold(
      { context: { directory: {} } },
      { subject, state: "", lease: { release: () => released.push(subject) }, timeoutMs: 60_000 },
    );
  await Promise.all([hold("quiet"), ...Array.from({ length: 1025 }, () => hold("noisy"))]);
  expect(released).toEqual(["noisy", "noisy"]);
  tracker.cancelAll(new Error("The test is over."));
});
