// Starts today's command on the logins, profile tokens and agents that each release left behind.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect, textOf } from "../support/clients.js";
import { request } from "../support/raw.js";
import { AGENT } from "./installation.js";
import { RELEASES, upgradedFrom } from "./recording.js";

const STATE_LOST = { code: "state_lost", ran: "no" };
/** The first release had none of these. */
const releases = readdirSync(RELEASES).filter((name) => existsSync(join(RELEASES, name, "provider.json")));

describe.each(releases)("after an upgrade from %s", (name) => {
  const issued = JSON.parse(readFileSync(join(RELEASES, name, "issued.json"), "utf8"));
  let box;
  let gateway;
  const connectAs = (profile) => connect({ ...gateway, token: issued.profileTokens[profile] }, "modern");

  beforeAll(async () => {
    box = await upgradedFrom(join(RELEASES, name));
    gateway = await box.serve();
  });
  afterAll(() => box.dispose());

  test("the login authorises a call, and is refreshed when its access token has run out", async () => {
    const { provider, providerRecords } = box;
    const keyOf = (model) => [...providerRecords.keys()].find((key) => key.startsWith(`${model}:`));
    const refreshToken = providerRecords.get(keyOf("RefreshToken")).jti;
    const client = await gateway.connect("modern");
    expect(await client.text("issues__read")).toBe("did read");
    expect(provider.redeemed).toEqual([]);

    providerRecords.delete(keyOf("AccessToken"));
    expect(await client.text("issues__read")).toBe("did read");
    expect(provider.redeemed).toEqual([refreshToken]);
    expect(provider.authorizations).toEqual([]);
  });

  test("each profile keeps its token, which opens no admin route", async () => {
    for (const [profile, token] of Object.entries(issued.profileTokens)) {
      expect((await box.output("token", "--profile", profile)).trim()).toBe(token);
      expect((await gateway.fetch("/api/status", { headers: { authorization: `Bearer ${token}` } })).status).toBe(403);
    }
  });

  test("a read-only profile reads its repository, and gets no other, no write and no denied tool", async () => {
    const reviewer = await connectAs("reviewer");
    expect(await reviewer.text("git_log", { repo: "api" })).toContain("Start api");
    const elsewhere = await reviewer.call("git_log", { repo: "web" });
    expect(elsewhere._meta["repomux/error"]).toEqual({ code: "unknown_repo", ran: "no" });
    const withheld = ["github_reply", "notes__add_tool", "code_symbols"];
    expect(await (await gateway.connect("modern")).toolNames()).toEqual(expect.arrayContaining(withheld));
    expect((await reviewer.toolNames()).filter((tool) => withheld.includes(tool))).toEqual([]);
  });

  test("a profile with allowed tools gets just those, in its own repository", async () => {
    const writer = await connectAs("writer");
    expect((await writer.toolNames()).sort()).toEqual(["git_log", "notes__echo"]);
    expect(await writer.text("notes__echo", { text: "mine" })).toBe("mine");
    expect(await writer.text("git_log", { repo: "web" })).toContain("Start web");
    const elsewhere = await writer.call("git_log", { repo: "api" });
    expect(elsewhere._meta["repomux/error"]).toEqual({ code: "unknown_repo", ran: "no" });
  });

  test("an agent that used a session server in its checkout is told of the loss, and a new agent is not", async () => {
    const connectFrom = (agent) => gateway.connect("modern", { agent, cwd: box.path("api") });
    expect(await (await connectFrom("window-2")).text("browser__echo", { text: "new" })).toBe("new");
    const agent = await connectFrom(AGENT);
    expect((await agent.call("browser__echo", { text: "first" }))._meta?.["repomux/error"]).toEqual(STATE_LOST);
    expect(await agent.text("browser__echo", { text: "second" })).toBe("second");
  });

  test("an older client that used it outside every checkout is told too", async () => {
    const echo = async (text) => {
      const body = request(1, "tools/call", { name: "browser__echo", arguments: { text } });
      const response = await gateway.fetch("/mcp", { body, headers: { "mcp-session-id": issued.browsingSessionId } });
      return (await response.json()).result;
    };
    expect((await echo("first"))._meta?.["repomux/error"]).toEqual(STATE_LOST);
    expect(textOf(await echo("second"))).toBe("second");
  });
});
