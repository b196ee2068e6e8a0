import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ERAS } from "../support/clients.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";

const NAMES = ["api", "web", "docs"];

describe("three repositories on one URL", () => {
  const box = sharedSandbox();
  let gateway;

  beforeAll(async () => {
    const repositories = Object.fromEntries(NAMES.map((name) => [name, box.repo(name)]));
    box.git(box.path("api"), "worktree", "add", "-b", "beside", box.path("api beside é"));
    box.git(box.path("api"), "worktree", "add", "-b", "nested", box.path("api/.worktrees/nested"));
    box.repo("stranger");
    gateway = await box.serve({ repositories });
  });

  describe.each(ERAS)("for a %s client", (era) => {
    test("each answers from a worker and port of its own", async () => {
      const client = await gateway.connect(era);
      for (const repo of NAMES) expect(await client.text("git_log", { repo })).toContain(`Start ${repo}`);
      const { repos } = await gateway.status();
      expect(repos.map(({ state }) => state)).toEqual(["ready", "ready", "ready"]);
      expect(new Set([gateway.pid, ...repos.map(({ pid }) => pid)]).size).toBe(4);
      expect(new Set([gateway.port, ...repos.map(({ port }) => port)]).size).toBe(4);
    });

    test.each([
      ["api", "api", "main"],

      ["api beside é/README.md", "api beside é", "beside"],
      ["api/.worktrees", "api", "main"],
      ["api/.worktrees/nested/README.md", "api/.worktrees/nested", "nested"],
    ])("the path %s is read in %s", async (path, checkout, branch) => {
      const expected = `api: ${box.path(checkout)} on branch ${branch}\n`;
      expect(await (await gateway.connect(era)).text("git_status", { repo: box.path(path) })).toContain(expected);
      expect(await (await gateway.connect(era, { cwd: box.path(path) })).text("git_status")).toContain(expected);
    });

    test("the argument wins over the cwd, and a name means the cwd's own worktree", async () => {
      const client = await gateway.connect(era, { cwd: box.path("api beside é") });
      expect(await client.text("git_status", { repo: "api" })).toContain("on branch beside");
      expect(await client.text("git_status", { repo: "web" })).toContain(`web: ${box.path("web")} on branch main`);
    });

    test("with nothing to go by, the error lists names and paths", async () => {
      const error = await (await gateway.connect(era, { cwd: box.path("stranger") })).error("git_status");
      for (const name of NAMES) expect(error).toContain(`${name}: ${box.path(name)}`);
    });

    test("a pinned URL reaches its repository's worktrees and nothing else", async () => {
      const client = await gateway.connect(era, { repo: "api", cwd: box.path("web") });
      expect(await client.text("git_status")).toContain(`api: ${box.path("api")} on branch main`);
      expect(await client.text("git_status", { repo: box.path("api beside é") })).toContain("on branch beside");
      for (const repo of ["web", box.path("web")])
        expect(await client.error("git_status", { repo })).not.toContain("docs");
      expect(await client.text("list_repos")).not.toContain("web");
    });
  });

  test("clients that use the same request ids at once get their own answers", async () => {
    const clients = await Promise.all([...ERAS, ...ERAS, ...ERAS].map((era) => gateway.connect(era)));
    const calls = clients.flatMap((client, index) =>
      Array.from({ length: 5 }, async () => {
        const repo = NAMES[index % 3];
        expect(await client.text("git_log", { repo })).toMatch(new RegExp(`^${repo}: [\\s\\S]*Start ${repo}$`));
      }),
    );
    await Promise.all(calls);
  });

  test("the path of a removed worktree does not fall back on the checkout around it", async () => {
    const gone = box.path("api/.worktrees/removed");
    const cause = `does not exist. If you mean the checkout around it, pass ${box.path("api")}.`;
    expect(await (await gateway.connect("modern")).error("git_status", { repo: gone })).toContain(cause);
    expect(await (await gateway.connect("modern", { cwd: gone })).error("git_status")).toContain(cause);
  });

  test("symlinks are resolved before a path is judged", async () => {
    symlinkSync(box.path("web"), box.path("shortcut"));
    symlinkSync(box.path("stranger"), box.path("web/way-out"));
    const client = await gateway.connect("modern");
    expect(await client.text("git_status", { repo: box.path("shortcut") })).toContain(`web: ${box.path("web")} `);
    expect(await client.error("git_status", { repo: box.path("web/way-out") })).toContain("is not inside a repository");
  });

  test("a folder that only claims to be a worktree is refused", async () => {
    box.write("impostor/.git", `gitdir: ${box.path("api/.git/worktrees/nested")}\n`);
    box.write("impostor-of-main/.git", `gitdir: ${box.path("api/.git")}\n`);
    mkdirSync(box.path("impostor-by-link"));
    symlinkSync(box.path("api/.git"), box.path("impostor-by-link/.git"));
    const client = await gateway.connect("modern");
    for (const name of ["impostor", "impostor-of-main", "impostor-by-link"]) {
      expect(await client.error("git_status", { repo: box.path(name) })).toContain("is not inside a repository");
    }
  });

  test("the nearest git boundary wins for a repository inside another", async () => {
    box.git(box.repo("docs/vendor/theme"), "switch", "-c", "theme-branch");
    const status = await (await gateway.connect("modern")).text("git_status", { repo: box.path("docs/vendor/theme") });
    expect(status).toContain(`docs: ${box.path("docs/vendor/theme")} on branch theme-branch`);
  });

  test.each([["nope"], ["./api"], ["/"], [7], ["/a\0b"]])("repo %j is refused with the choices", async (repo) => {
    expect(await (await gateway.connect("legacy")).error("git_status", { repo })).toContain(`web: ${box.path("web")}`);
  });
});

test("tools/list is the same with 2 and with 100 repositories, and starts no worker", async () => {
  const box = sandbox();
  const repos = Array.from({ length: 100 }, (_, index) => [`repo-${index}`, box.repo(`repo-${index}`, {})]);
  const gateway = await box.serve({ repositories: Object.fromEntries(repos.slice(0, 2)) });
  const clients = await Promise.all(ERAS.map((era) => gateway.connect(era)));
  const lists = () => Promise.all(clients.map(async ({ sdk }) => (await sdk.listTools()).tools));
  const withTwo = await lists();
  expect(withTwo[0].map(({ name }) => name)).toEqual(
    expect.arrayContaining(["list_repos", "git_status", "git_log", "git_diff"]),
  );

  box.writeConfig({ repositories: Object.fromEntries(repos) });
  await gateway.reload();
  expect(await lists()).toEqual(withTwo);
  expect(await clients[0].text("list_repos")).toMatch(/^100 repositories/);
  expect((await gateway.status()).repos.map(({ state, pid }) => [state, pid])).toEqual(repos.map(() => ["idle", null]));
  expect(gateway.children()).toEqual([]);
});

test("a repository configured inside another is not reachable through the outer one's URL", async () => {
  const box = sandbox();
  const [outer, inner] = [box.repo("outer"), box.repo("outer/inner")];
  const gateway = await box.serve({ repositories: { outer, inner } });
  const path = join(inner, "README.md");
  expect(await (await gateway.connect("modern")).text("git_status", { repo: path })).toContain(`inner: ${inner} `);
  expect(await (await gateway.connect("modern", { repo: "outer" })).error("git_status", { repo: path })).toContain(
    "is not inside",
  );
});
