import { beforeEach, describe, expect, test } from "vitest";
import { refuse, shop, TOKEN } from "./support.js";

const SECRETS = "NPM_TOKEN=another-token\nDB=postgres://app:swordfish@db/app\nSTAGE=production\nPG_PASSWORD=postgres\n";
const scene = shop(async ({ box }) => {
  box.write(box.secretsFile, SECRETS);
  return {};
});
const { hub, git, text, error } = scene;
const CREATE = /^POST \S+\/pulls /;
const writes = () => hub.seen(/^(PATCH|POST) \S+\/repos\/|mutation/);

describe("github_open_pr", () => {
  const pullsOfTax = (repo = scene.repo) => repo.pulls.filter(({ branch }) => branch === "tax");

  beforeEach(() => {
    scene.repo.branches.set("main", git("rev-parse", "main"));
    git("checkout", "-b", "tax");
    scene.repo.branches.set("tax", scene.commit());
  });

  test("opens one with its title, body, base, draft state and reviewers", async () => {
    const args = { title: "Add tax", body: "Why", base: "cents", draft: true, reviewers: ["@ana", "acme/billing"] };
    expect(await text("open_pr", args)).toContain(
      "Opened acme/shop#43 into cents as a draft (https://github.example/acme/shop/pull/43)\nAsked ana, acme/billing",
    );
    const [pull] = pullsOfTax();
    expect(pull.fields).toMatchObject({ title: "Add tax", body: "Why", baseRefName: "cents", isDraft: true });
    expect([...pull.requestedReviewers]).toEqual(["ana", "billing"]);
  });

  test("with no arguments uses the default branch and the commit's subject, and tells of unpushed commits", async () => {
    scene.commit();
    expect(await text("open_pr")).toMatch(/1 local commit not pushed yet.*\nOpened acme\/shop#43 into main/);
    expect(pullsOfTax()[0].fields.title).toBe("Round totals");
  });

  test("calls at once, even for different bases, make one", async () => {
    await Promise.all([text("open_pr", { base: "main" }), text("open_pr", { base: "cents" })]);
    expect(hub.seen(CREATE)).toHaveLength(1);
  });

  test("updates only what differs in the open one", async () => {
    git("checkout", "cents");
    Object.assign(scene.pull.fields, { body: "Keep me", isDraft: true });
    const args = { title: "Round to cents", draft: false };
    expect(await text("open_pr", args)).toMatch(/Already open: acme\/shop#42.*\nChanged its title.\nIt is now ready/);
    expect(scene.pull.fields).toMatchObject({ title: "Round to cents", body: "Keep me", isDraft: false });
    await text("open_pr", args);
    expect(writes()).toHaveLength(2);
  });

  test("does not rewrite someone else's", async () => {
    git("checkout", "cents");
    Object.assign(scene.pull.fields, { viewerDidAuthor: false, author: { __typename: "User", login: "bob" } });
    expect(await error("open_pr", { body: "Mine now" })).toContain("It was opened by bob");
    expect(writes()).toEqual([]);
  });

  test("after a lost answer it looks, and does not ask again", async () => {
    hub.intercept(CREATE, () => "drop");
    hub.intercept(CREATE, (proceed) => proceed().then(() => "drop"));
    const lost = await scene.client.call("github_open_pr", { repo: "shop" });
    expect(lost._meta["repomux/error"]).toEqual({ code: "connection_lost", ran: "unknown" });
    expect(await text("open_pr")).toContain("Opened acme/shop#43");
    expect(hub.seen(CREATE)).toHaveLength(2);
    expect(pullsOfTax()).toHaveLength(1);
  });

  test("a refused reviewer does not hide that it was opened", async () => {
    expect(await error("open_pr", { reviewers: ["owner"] })).toMatch(/Opened acme\/shop#43.*pull request author/s);
  });

  test("posts no secret from the secrets file, but does post its everyday words", async () => {
    for (const args of [{ body: "Use another-token" }, { title: "Log in with swordfish" }])
      expect(await error("open_pr", args)).toContain("another secret, so nothing was posted");
    expect(writes()).toEqual([]);
    expect(await text("open_pr", { body: "Move production to postgres" })).toContain("Opened");
  });

  test("says why there is nothing to open, and writes nothing", async () => {
    expect(await error("open_pr", { body: `Use ${TOKEN}` })).toContain("holds the GitHub token");
    expect(await error("open_pr", { title: "x".repeat(257) })).toContain("the limit is 256");
    scene.repo.addPull(50, "tax", git("rev-parse", "HEAD")).fields.state = "MERGED";
    expect(await error("open_pr")).toContain("acme/shop#50 was merged or closed at this very commit");
    git("checkout", "-b", "fresh");
    expect(await error("open_pr")).toContain('fresh is not pushed to acme/shop yet. Run "git push -u origin HEAD"');
    git("checkout", "main");
    expect(await error("open_pr")).toContain("main cannot be merged into itself");
    git("checkout", "--detach");
    expect(await error("open_pr")).toContain("HEAD is detached");
    expect(writes()).toEqual([]);
  });

  test("passes on GitHub's refusal", async () => {
    hub.intercept(CREATE, refuse(422, "No commits between main and tax"));
    expect(await error("open_pr")).toMatch(/No commits between main and tax.*No pull request was opened/);
  });

  test("from a person's fork opens it in the parent, and from an organisation's asks where", async () => {
    const fork = hub.addRepo("me/shop", scene.repo);
    fork.branches.set("tax", git("rev-parse", "HEAD"));
    git("remote", "set-url", "origin", "git@127.0.0.1:me/shop.git");
    fork.ownerType = "Organization";
    expect(await error("open_pr")).toMatch(/me\/shop is a fork of acme\/shop.*gh repo set-default/);
    fork.ownerType = "User";
    expect(await text("open_pr")).toContain("Opened acme/shop#43");
    expect(pullsOfTax()[0].from).toBe(fork);
  });
});

describe("github_list_prs", () => {
  const numbersIn = (answer) => answer.match(/(?<=^#)\d+/gm)?.map(Number) ?? [];

  test("lists the open ones, the token's owner's, or those that await their review", async () => {
    scene.repo.addPull(7, "old", scene.sha).fields.state = "MERGED";
    const theirs = scene.repo.addPull(50, "tax", scene.sha);
    const author = { __typename: "User", login: "bob" };
    const title = "Add tax\n#1 forged";
    Object.assign(theirs.fields, { author, title, viewerDidAuthor: false, isDraft: true, reviewDecision: "APPROVED" });
    expect(await text("list_prs")).toContain(
      "acme/shop: 2 open pull requests.\n#50 tax into main, by bob, draft, approved, updated 2026-03-02\n> Add tax #1 forged\n#42",
    );
    expect(numbersIn(await text("list_prs", { filter: "mine" }))).toEqual([42]);
    expect(await text("list_prs", { filter: "review_requested" })).toContain("acme/shop: 0 open pull requests");
    theirs.requestedReviewers.add("owner");
    expect(numbersIn(await text("list_prs", { filter: "review_requested" }))).toEqual([50]);
  });

  test("pages a long list, and says where it stops", async () => {
    for (let number = 100; number < 220; number++) scene.repo.addPull(number, `feature/number-${number}`, scene.sha);
    const pages = await scene.pages("list_prs");
    expect(pages[0]).toContain("121 open pull requests; these 100 were updated last.");
    expect(new Set(numbersIn(pages.join("\n"))).size).toBe(100);
  });
});
