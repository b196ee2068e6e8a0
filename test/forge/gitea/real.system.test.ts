import { describe, expect, test } from "vitest";
import { until } from "../../support/processes.js";
import { sharedSandbox } from "../../support/sandbox.js";
import { scenariosOn } from "../scenarios.js";
import { checkoutOn, gatewayFor, idsIn, numbersIn, TYPE_ERROR } from "../support.js";
import { realGitea, SHOP, workflow } from "./driver.js";

const { site, runner, driverFor } = realGitea();
const [owner, collaborator, stranger] = ["olga", "carl", "sam"].map((user) => driverFor(user));
const narrow = driverFor("carl", ["write:repository"], "narrow");
const scene = gatewayFor(sharedSandbox(), [owner, collaborator, stranger, narrow]);
const onLine = (line, body) => [{ path: "src/total.ts", new_position: line, body }];

describe("as the owner", () => {
  const work = scenariosOn(scene, owner);
  const { text, error } = work;

  test("a failure counts on any page of the statuses, and a warning does not", async () => {
    await work.push();
    const report = (context, state) =>
      site.api("olga", "POST", `${SHOP}/statuses/${work.sha}`, { context, state, target_url: "https://ci.example/1" });
    await report("flaky", "failure");
    await report("first", "failure");
    for (let shard = 0; shard < 52; shard++) await report(`shard ${shard}`, "success");
    for (const [context, state] of Object.entries({ flaky: "success", size: "warning", docs: "skipped" }))
      await report(context, state);
    expect(await text("get_build_status")).toContain("FAILING (1 failed, 1 warning, 53 passed, 1 skipped)");
    expect(await text("rerun_failed")).toContain(
      "first cannot be rerun from here. A person can, at https://ci.example/1",
    );
    await report("first", "success");
    expect(await text("get_build_status")).toContain("PASSING");
  });

  test("a reply never publishes the draft review of the token's owner", async () => {
    const pr = await work.open();
    await owner.review("rita", pr, "COMMENT", onLine(1, "Why zero?"));
    const draft = await owner.review("olga", pr, "PENDING", onLine(2, "Not ready to say"), "Not ready either");
    const comments = await text("get_pr_comments", { filter: "all" });
    expect(comments).not.toContain("Not ready");
    const reply = { comment_id: idsIn(comments)[0], body: "It starts there.", resolve: true };
    expect(await error("reply", reply)).toMatch(/has a draft review here.*Nothing was posted/);
    const path = `${SHOP}/pulls/${pr}/reviews/${draft.id}`;
    expect(await site.api("olga", "GET", path)).toMatchObject({ state: "PENDING", comments_count: 1 });

    await site.api("olga", "DELETE", path);
    expect(await text("reply", reply)).toMatch(
      /Replied.*\nThis Gitea cannot resolve a thread through its API. A person can, at http:\S+#issuecomment-\d+/,
    );
  });

  test("comments make threads by file, side and line, across reviews", async () => {
    work.commit({ "README.md": "Changed\n" });
    const pr = await work.open();
    await owner.review("rita", pr, "COMMENT", [
      ...onLine(1, "One"),
      { path: "README.md", old_position: 1, body: "Gone" },
    ]);
    const approval = await owner.review("carl", pr, "APPROVED", [...onLine(1, "Two"), ...onLine(2, "Other")], "Fine");
    const comments = await text("get_pr_comments");
    expect(comments).toMatch(/3 threads, 1 review.*total.ts:1 \(open\)\n.+\n> One\n.+\n> Two\n\n/s);
    await text("reply", {
      comment_id: /README.md:1 of the base \(open\)\n\[(\S+)\]/.exec(comments)[1],
      body: "On purpose",
    });
    await text("reply", { comment_id: approval.html_url, body: "Thanks" });
    expect(await text("get_pr_comments")).toContain("unanswered: 2 threads, 0 reviews, 0 comments");
  });

  test("a duplicate that someone else opened meanwhile is found", async () => {
    await work.push();
    owner.server.intercept(/^POST \S+\/pulls /, async (proceed) => {
      await site.api("rita", "POST", `${SHOP}/pulls`, {
        head: work.branch,
        base: "main",
        title: "Quicker",
        reviewers: ["olga"],
      });
      return proceed();
    });
    const pr = Number(/#(\d+)/.exec(await text("open_pr"))[1]);
    expect(owner.server.seen(/^POST/).map(({ status }) => status)).toEqual([409]);
    expect(numbersIn(await text("list_prs", { filter: "review_requested" }))).toEqual([pr]);
    expect(await error("open_pr", { title: "Mine" })).toContain("It was opened by rita");
  });

  // These routes are newer than the Gitea that runs here, so the relay answers in its place.
  test("a Gitea that can reply, resolve and rerun is asked to", async () => {
    work.commit(workflow("pull_request", { unit: {}, e2e: { needs: "unit" } }));
    const pr = await work.open();
    await owner.review("rita", pr, "COMMENT", onLine(1, "Why zero?"));
    await owner.runCi(work, pr, { unit: TYPE_ERROR });
    const [comment_id] = idsIn(await text("get_pr_comments"));
    const id = comment_id.split("-t")[1];
    const { server } = owner;
    server.intercept(new RegExp(`pulls/${pr}/comments/${id}/replies`), () => ({
      status: 201,
      body: { id: 1, html_url: "" },
    }));
    server.intercept(new RegExp(`pulls/comments/${id}/resolve`), () => ({ status: 204 }));
    expect(await text("reply", { comment_id, body: "So", resolve: true })).toContain("The thread is resolved.");
    expect(server.seen(/^POST \S+reviews/)).toEqual([]);
    await until(async () => (await text("get_build_status")).includes("1 skipped"));
    expect(await error("rerun_failed")).toMatch(
      /cannot rerun jobs through its API. A person can, at http:\S+\/actions\/runs\/\d+/,
    );
    server.intercept(/rerun-failed-jobs/, () => ({ status: 201 }));
    expect(await text("rerun_failed")).toContain("(CI): its failed jobs are running again.");
  });

  // Forgejo cannot be installed here. These are the fields of its `ActionRun` and `ActionRunJob`.
  test("Forgejo's runs and jobs are read, and without its jobs the statuses decide", async () => {
    work.commit(workflow("push", { unit: {} }));
    await work.push();
    await owner.runCi(work, undefined, { unit: TYPE_ERROR });
    const reshape = (change) => async (proceed) => ({ status: 200, body: change(JSON.parse((await proceed()).body)) });
    const runOf = ({ id, html_url, event, conclusion, run_number, head_sha, head_branch }) => ({
      ...{ id, html_url, event, status: conclusion, index_in_repo: run_number },
      ...{ commit_sha: head_sha, workflow_id: "ci.yml", prettyref: head_branch },
    });
    const jobOf = ({ id, run_id, name, conclusion }) => ({ id, run_id, name, status: conclusion, attempt: 1 });
    const always = (pattern, fault) => owner.server.intercept(pattern, fault, Number.POSITIVE_INFINITY);
    always(
      /actions\/runs\?/,
      reshape((page) => ({ workflow_runs: page.workflow_runs.map(runOf) })),
    );
    always(/actions\/runs\/\d+$/, reshape(runOf));
    always(/actions\/jobs\/\d+$/, () => ({ status: 404 }));
    owner.server.intercept(/\/jobs\?/, () => ({ status: 404 }));
    always(
      /\/jobs\?/,
      reshape(({ jobs }) => jobs.map(jobOf)),
    );
    expect(await text("get_build_status")).toMatch(/FAILING.*CI \/ unit \(push\) \(run_id \d+, http:\S+\/jobs\/0\)/s);
    const failures = await text("get_build_failures");
    expect(failures).toContain("TS2322");
    expect(await text("get_job_log", { job_id: Number(/job_id (\d+)/.exec(failures)[1]) })).toContain("TS2322");
  });
});

describe("as a collaborator", () => {
  const work = scenariosOn(scene, collaborator);

  test("runs are found among another repository's, and a tag's does not replace the branch's", async () => {
    work.commit(workflow("push", { unit: {} }));
    await collaborator.pushTo("acme/other", work, "HEAD:refs/heads/noise");
    await runner.run({ unit: "passed" });
    await work.push();
    await collaborator.runCi(work, undefined, { unit: TYPE_ERROR });
    await collaborator.pushTo("acme/shop", work, "HEAD:refs/tags/v1");
    await runner.run({ unit: "passed" });
    expect(await work.text("get_build_status")).toMatch(
      /FAILING \(1 failed\).*do not count:\nsuccess: CI \(push to v1/s,
    );
    expect(await work.text("get_build_failures")).toContain("TS2322");
    expect(collaborator.server.seen(/actions\/runs\?/)[0].status).toBe(403);

    collaborator.server.intercept(/actions\/runs\/\d+$/, () => ({ status: 403 }), Number.POSITIVE_INFINITY);
    expect(await work.text("get_build_status")).toMatch(/FAILING \(1 failed, 1 passed\).*has not given out the runs/s);
  });

  test("a job that needs another is pending, not blocked", async () => {
    work.commit(workflow("pull_request", { unit: {}, types: { needs: "unit" } }));
    await work.open();
    await collaborator.waitForStatuses(work.sha, 2);
    expect(await work.text("get_build_status")).toContain("PENDING (2 pending)");
    await runner.run({ unit: "passed", types: "passed" });
  });
});

describe("as a stranger", () => {
  const work = checkoutOn(scene, stranger);

  test("a first pull request's run waits for a person", async () => {
    work.git("remote", "set-url", "origin", stranger.urlOf(await stranger.fork()));
    work.commit(stranger.ciFiles);
    await work.push("sam");
    await work.text("open_pr");
    await stranger.waitForStatuses(work.sha, 2);
    expect(await work.text("get_build_status")).toContain("BLOCKED (2 blocked).\nA person must act on Gitea");
  });
});

describe("with a token for the repository alone", () => {
  const work = checkoutOn(scene, narrow);

  test("the missing scopes are named", async () => {
    await work.push();
    expect(await work.error("open_pr")).toMatch(
      /Opened acme\/shop#\d+.*needs the scopes "write:repository", "write:issue" and "read:user"/s,
    );
    expect(await work.text("get_build_status")).toContain("none reported");
  });
});
