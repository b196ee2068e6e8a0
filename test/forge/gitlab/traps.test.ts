import { describe, expect, test } from "vitest";
import { refuse } from "../../github/support.js";
import { sharedSandbox } from "../../support/sandbox.js";
import { checkoutOn, gatewayFor, idsIn, TYPE_ERROR } from "../support.js";
import { gitLabDriver } from "./driver.js";
import { rerunsOn } from "./reruns.js";
import { traceOf, USERS } from "./world.js";

const gitlab = gitLabDriver();
const { server } = gitlab;
const work = checkoutOn(gatewayFor(sharedSandbox(), [gitlab]), gitlab);
const { git, text, error } = work;
const FAILED = { trace: traceOf("npm run typecheck", TYPE_ERROR) };

/** The branch's merge request, which is number 1. */
function addRequest(source = gitlab.project(), target = gitlab.project()) {
  source.branches.set(work.branch, work.sha);
  return target.addMergeRequest(source, { source_branch: work.branch });
}
const addPipeline = (fields) => addRequest() && gitlab.startPipeline(1, fields);

describe("merge requests", () => {
  test("one in a subgroup is found, and not a fork's from a branch of the same name", async () => {
    const project = server.addProject("acme/web/src/shop");
    git("remote", "set-url", "origin", `git@127.0.0.1:acme/web/src/shop.git`);
    addRequest(project, project);
    addRequest(server.addProject("sam/shop", project, "user"), project);
    expect(await text("get_pr")).toContain("acme/web/src/shop#1: open");
    expect(await text("get_pr", { branch: `sam:${work.branch}` })).toContain("acme/web/src/shop#2: open");
  });

  test("a group's fork must say where it goes, and then gets it itself", async () => {
    server.addProject("team/shop", gitlab.project());
    git("remote", "set-url", "origin", gitlab.urlOf("team"));
    await work.push("team");
    expect(await error("open_pr")).toMatch(/team\/shop is a fork of acme\/shop.*a remote named "upstream"/);
    git("remote", "rename", "origin", "upstream");
    expect(await text("open_pr")).toContain("Opened team/shop#1");
    expect(gitlab.project().mergeRequests).toEqual([]);
  });

  test("no text runs as a quick action, and paths stay as they are", async () => {
    const body = "/merge\nSee\n/usr/bin/env\r\n/clo\rse now\n\n/MERGE";
    const request = gitlab.request(await work.open({ body }));
    expect(request.fields.description).toBe("\\/merge\nSee\n/usr/bin/env\n\\/close now\n\n\\/MERGE");
    expect(await text("open_pr", { body: "/close" })).toContain("Changed its body.");
    expect(await text("open_pr", { body: "/close" })).not.toContain("Changed");
    request.addThread("rita", "Please say /merge");
    request.addNote("rita", "Please say /merge");
    for (const comment_id of idsIn(await text("get_pr_comments"))) await text("reply", { comment_id, body });
    expect(server.seen(/^POST \S+\/notes/)).toHaveLength(2);
    expect(request.fields.state).toBe("opened");
  });

  test("a code block gets no backslash, which it would show, and runs no quick action either", async () => {
    const body = "Try:\n```sh\n/merge\n\n  ls\n```\n~~~\n/usr/bin/env\n~~~\n/close";
    const { fields } = gitlab.request(await work.open({ body }));
    expect(fields.description).toBe("Try:\n ```sh\n /merge\n\n   ls\n```\n~~~\n/usr/bin/env\n~~~\n\\/close");
    expect(fields.state).toBe("opened");
    expect(await text("open_pr", { body })).not.toContain("Changed");
  });

  test("a reviewer who is silently dropped is reported, and the first one stays", async () => {
    addRequest().reviewers = [{ user: USERS.rita, state: "unreviewed" }];
    expect(await error("open_pr", { reviewers: ["sam"] })).toContain("GitLab did not take sam as a reviewer");
    expect(await error("open_pr", { reviewers: ["acme/billing"] })).toContain('no user "acme/billing"');
    expect(await text("get_pr")).toContain("Review: no decision (1 review awaited)");
  });
});

describe("discussions", () => {
  test("system notes are skipped, every page is read, and a thread says where it is", async () => {
    const request = addRequest();
    for (let count = 0; count < 120; count++) request.addNote("rita", "added 1 commit", { system: true });
    const paths = { old_path: "old.ts", new_path: "new.ts" };
    request.addThread("rita", "Range", { ...paths, new_line: 9, line_range: { start: { new_line: 7 } } });
    request.addThread("rita", "Removed", { ...paths, old_line: 3 });
    request.addThread("rita", "Stale", { ...paths, new_line: 4, head_sha: "a".repeat(40) });
    request.addThread("rita", "General");
    request.addNote("project_7_bot_1f", "Coverage");
    const answer = await text("get_pr_comments");
    expect(answer.match(/^Thread on .*/gm)).toEqual([
      "Thread on new.ts:7-9 (open)",
      "Thread on old.ts:3 of the base (open)",
      "Thread on new.ts:4 of an earlier commit (open, outdated)",
      "Thread on the whole change (open)",
    ]);
    expect(answer).toMatch(/4 threads, 0 reviews, 1 comment\..*\(bot\)\n> Coverage/s);
    expect(await text("reply", { comment_id: idsIn(answer)[3], body: "Done", resolve: true })).toContain("is resolved");
    expect(await text("get_pr")).toContain("Open threads: 3 of 4");
  });

  test("the reply to an internal note is internal", async () => {
    const request = addRequest();
    await text("reply", {
      comment_id: `1-c${request.addNote("rita", "Embargoed?", { internal: true }).id}`,
      body: "Yes",
    });
    expect(request.discussions[1].notes[0].internal).toBe(true);
  });

  test("a 429 is waited out, and a missing scope is named", async () => {
    const { id } = addRequest().addNote("rita", "Why?");
    server.intercept(/discussions/, refuse(429, "Retry later", { "retry-after": "1" }));
    expect(await text("get_pr_comments")).toContain("> Why?");
    server.intercept(/^POST/, () => ({ status: 403, body: { error: "insufficient_scope" } }));
    expect(await error("reply", { comment_id: `1-c${id}`, body: "So" })).toMatch(/the "api" scope.*Nothing was posted/);
  });
});

describe("the verdict", () => {
  test("is that of the merged-results pipeline, until a push leaves that behind", async () => {
    const merged = "e".repeat(40);
    gitlab.project().mergeCommits.set(merged, [git("rev-parse", "main"), work.sha]);
    addPipeline({ sha: merged, ref: "refs/merge-requests/1/merge" }).addJob("types", "failed", FAILED);
    expect(await text("get_build_status", { ref: work.sha })).toContain("FAILING");
    gitlab.project().addPipeline(work.sha, { ref: work.branch }).addJob("lint", "success");
    expect(await text("get_build_status")).toMatch(/FAILING \(1 failed\).*do not count:\nsuccess: Pipeline/s);
    work.commit();
    await work.push();
    expect(await text("get_build_status")).toContain("Checks: none reported");
  });

  test("leads into a contributor's fork, or says that it cannot", async () => {
    const fork = server.addProject("sam/shop", gitlab.project(), "user");
    addRequest(fork);
    const job = gitlab.startPipeline(1).addJob("types", "failed", FAILED);
    expect(await text("get_build_failures", { pr: 1 })).toContain("TS2322");
    expect(await text("get_job_log", { job_id: job.id })).toContain("sam/shop at");
    server.projects.pop();
    expect(await text("get_build_status", { pr: 1 })).toMatch(
      /FAILING.*as far as the token can see.*fork that the token cannot read/s,
    );
  });

  test("fails with a child pipeline whose parent has passed, but not with another project's", async () => {
    const pipeline = addPipeline();
    pipeline
      .addBridge("release", "success", { project: server.addProject("acme/deploy") })
      .addJob("ship", "failed", FAILED);
    pipeline.addBridge("optional", "failed", { allow_failure: true }).addJob("fuzz", "failed");
    const passing = await text("get_build_status");
    expect(passing).toMatch(/PASSING \(2 warnings, 1 passed\).*do not count:\nfailed: release/s);
    expect(await text("get_build_failures", { run_id: Number(/\(pipeline, run_id (\d+)/.exec(passing)[1]) })).toContain(
      "TS2322",
    );
    pipeline.addBridge("web", "success").addBridge("checks", "success").addJob("types", "failed", FAILED);
    expect(pipeline.rest.status).toBe("success");
    expect(await text("get_build_failures")).toMatch(/FAILING.*Job: web \/ checks \/ types.*TS2322/s);
    expect(await text("get_build_failures", { run_id: pipeline.id })).toContain("TS2322");
  });

  test.each([
    ["PASSING (1 warning, 1 passed)", [["lint", "failed", { allow_failure: true }]]],
    ["PASSING (1 passed, 1 skipped)", [["deploy", "manual", { allow_failure: true }]]],
    [
      "BLOCKED (2 blocked, 1 passed)",
      [
        ["deploy", "manual"],
        ["smoke", "created"],
      ],
    ],
    ["FAILING (1 cancelled, 1 passed)", [["unit", "canceled"]]],
    [
      "FAILING (1 failed, 121 passed)",
      [["first", "failed"], ...Array.from({ length: 120 }, (_, n) => [`shard ${n}`, "success"])],
    ],
  ])("is %s", async (verdict, jobs) => {
    const pipeline = addPipeline();
    for (const job of [["build", "success"], ...jobs]) pipeline.addJob(...job);
    expect(await text("get_build_status", { wait_seconds: 40 })).toContain(`Checks: ${verdict}.`);
    expect(server.seen(/bridges/)).toHaveLength(1);
  });

  test("is not PASSING for a pipeline that was skipped", async () => {
    addPipeline({ status: "skipped" });
    expect(await text("get_build_status")).toContain("Checks: none reported");
  });

  test("has the reason where there is no log", async () => {
    addPipeline({ status: "failed", yaml_errors: "jobs:unit config contains unknown keys" });
    expect(await text("get_build_failures")).toContain("> jobs:unit config contains unknown keys");
    const pipeline = gitlab.startPipeline(1);
    pipeline.addJob("unit", "failed", { failure_reason: "stuck_or_timeout_failure" });
    pipeline.statuses.push({
      name: "jenkins",
      status: "failed",
      description: "3 tests",
      target_url: "https://ci.example/7",
    });
    expect(await text("get_build_failures")).toMatch(
      /jenkins \(https:\/\/ci.example\/7\)\n> 3 tests.*stuck or timeout failure/s,
    );
  });

  test("of a branch leaves out its tag's and its schedule's pipelines", async () => {
    await work.push();
    const project = gitlab.project();
    project.addPipeline(work.sha, { ref: work.branch }).addJob("unit", "success");
    project.addPipeline(work.sha, { ref: "v1" }).addJob("release", "failed");
    project.addPipeline(work.sha, { ref: work.branch, source: "schedule" }).addJob("nightly", "failed");
    expect(await text("get_build_status")).toContain("PASSING (1 passed)");
    expect(await text("rerun_failed")).toContain("Nothing was rerun.");
  });

  test("a trace in object storage is fetched without the token", async () => {
    const job = addPipeline().addJob("types", "failed");
    server.intercept(/trace$/, () => ({ status: 302, headers: { location: `${server.storageOrigin}/archived` } }));
    server.intercept(/archived/, () => ({ status: 200, body: FAILED.trace }));
    expect(await text("get_job_log", { job_id: job.id })).toContain("TS2322");
    expect(server.seen(/archived/).map(({ token }) => token)).toEqual([undefined]);
  });
});

describe("a rerun", () => rerunsOn(gitlab, work, addPipeline));
