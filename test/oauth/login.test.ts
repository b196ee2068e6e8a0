import { expect, test } from "vitest";
import { textOf } from "../support/clients.js";
import { sandbox } from "../support/sandbox.js";
import { logIn, setUp } from "./support.js";

const NEEDS_LOGIN = { name: "issues", state: "invalid", needsLogin: true, retryAt: null };

test("a server asks for a login, works at once after it, is refreshed on a 401, and can ask for more", async () => {
  const box = sandbox();
  const { provider } = await setUp(box, { server: { kind: "legacy" } });
  const gateway = await box.serve();
  const client = await gateway.connect("legacy");
  const row = async () => (await gateway.status()).sharedServers[0];
  const expectLoginRequired = async (tool, reason) => {
    const result = await client.call(tool);
    expect(result._meta["repomux/error"]).toEqual({ code: "login_required", ran: "no" });
    expect(textOf(result)).toContain(`${reason}. Run "repomux login issues".`);
    expect(await row()).toMatchObject({ ...NEEDS_LOGIN, error: expect.stringContaining("repomux login issues") });
  };
  await expectLoginRequired("issues__read", "it needs an OAuth login");

  await logIn(box);
  expect(await client.text("issues__read")).toBe("did read");
  expect(await client.toolNames()).toContain("issues__write");
  expect(await row()).toMatchObject({ state: "ready", error: null });

  await provider.dropAccessTokens();
  const answers = await Promise.all(Array.from({ length: 10 }, () => client.text("issues__read")));
  expect([new Set(answers), provider.redeemed.length]).toEqual([new Set(["did read"]), 1]);

  await expectLoginRequired("issues__write", 'it needs the scope "write", which its login lacks');
  expect(await client.text("issues__read")).toBe("did read");
  await logIn(box);
  expect(provider.authorizations.at(-1).scope.split(" ").sort()).toEqual(["offline_access", "read", "write"]);
  expect(await client.error("issues__write")).toContain("its login changed");
  expect(await client.text("issues__write")).toBe("did write");

  await box.cli(["logout", "issues"]);
  expect(await row()).toMatchObject(NEEDS_LOGIN);
  await expectLoginRequired("issues__read", "since it was logged out");
  expect(await client.toolNames()).toContain("issues__read");
  expect(provider.issued.filter((token) => gateway.log().includes(token))).toEqual([]);
});
