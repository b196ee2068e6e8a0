// Which runs and jobs decide whether a commit is green, and which of them are rerun.
import { describe, expect, test } from "vitest";
import { until } from "../support/processes.js";
import { refuse, shop, TEST_FAILURE } from "./support.js";

const scene = shop();
const { hub, git, text, error } = scene;
const RERUN = /rerun-failed-jobs/;
const rerunIds = () => hub.seen(RERUN).map(({ line }) => Number(/runs\/(\d+)/.exec(line)[1]));

/** `jobs` maps each job's name to its conclusion. */
function addRun(name, jobs, fields = {}) {
  const run = scene.repo.addRun(scene.sha, name, fields);
  for (const [job, conclusion] of Object.entries(jobs)) run.addJob(job, conclusion, TEST_FAILURE);
  return run;
}

describe("a failed run at the same commit", () => {
  function checkOutGreenMain() {
    git("checkout", "-B", "main");
    scene.repo.branches.set("main", scene.sha);
    addRun("CI", { unit: "success" }, { event: "push", head_branch: "main" });
  }

  test.each([
    ["schedule", "main", "schedule"],
    ["workflow_dispatch", "main", "workflow_dispatch"],
    ["issue_comment", "main", "issue_comment"],
    ["workflow_run", "main", "workflow_run"],
    ["dynamic", "main", "dynamic"],
    ["push", "v1.2.0", "push to v1.2.0"],
  ])("from %s on %s is named apart, does not count and is not rerun", async (event, head_branch, trigger) => {
    checkOutGreenMain();
    const { id } = addRun("Deploy prod", { deploy: "failure" }, { event, head_branch }).rest;
    const apart = `do not count:\nfailure: Deploy prod (${trigger}, run_id ${id})`;
    const status = await text("get_build_status");
    expect(status).toContain("Checks: PASSING (1 passed).");
    expect(status).toContain(apart);
    expect(await text("get_build_failures")).toMatch(/Nothing has failed.*Deploy prod/s);
    expect(await text("rerun_failed")).toMatch(/Nothing was rerun.*Deploy prod/s);
    expect(rerunIds()).toEqual([]);
  });

  test("from a tag's push is not rerun from a detached HEAD either", async () => {
    checkOutGreenMain();
    git("checkout", "--detach");
    const { id } = addRun("Release", { publish: "failure" }, { event: "push", head_branch: "v1.2.0" }).rest;
    expect(await text("rerun_failed")).toContain(
      `Nothing was rerun.\nRun ${id} (Release) failed after a push to v1.2.0`,
    );
    expect(rerunIds()).toEqual([]);
  });

  test("from a tag's push counts only when that tag is asked for, and another branch's not for origin/main", async () => {
    checkOutGreenMain();
    git("checkout", "--detach");
    git("tag", "-f", "v1.3.0");
    git("update-ref", "refs/remotes/origin/main", scene.sha);
    scene.repo.tags.set("v1.3.0", scene.sha);
    addRun("Release", { publish: "failure" }, { event: "push", head_branch: "v1.3.0" });
    for (const args of [{}, { ref: scene.sha }])
      expect(await text("get_build_status", args)).toMatch(/PASSING \(1 passed\).*do not count:\nfailure: Release/s);
    for (const ref of ["v1.3.0", "tags/v1.3.0", "refs/tags/v1.3.0"])
      expect(await text("get_build_status", { ref }), ref).toContain("FAILING (1 failed, 1 passed)");
    addRun("Deploy", { deploy: "failure" }, { event: "push", head_branch: "production" });
    for (const ref of ["origin/main", "refs/remotes/origin/main"])
      expect(await text("get_build_status", { ref }), ref).toContain("PASSING (1 passed)");
  });

  test("is read and rerun by its id", async () => {
    checkOutGreenMain();
    const run_id = addRun("Nightly", { unit: "failure" }, { event: "schedule", head_branch: "main" }).rest.id;
    expect(await text("get_build_failures", { run_id })).toContain("test_rounding");
    await text("rerun_failed", { run_id });
    expect(rerunIds()).toEqual([run_id]);
  });

  test("counts when it is GitHub's own code scanning of the pull request", async () => {
    addRun("CodeQL", { analyze: "failure" }, { event: "dynamic", head_branch: "refs/pull/42/head" });
    expect(await text("get_build_status")).toContain("Checks: FAILING");
  });
});

describe("a later run of the same workflow", () => {
  const FIRST = { "test (3.12)": "failure", lint: "success" };
  const addRuns = (...runs) => runs.map((jobs) => addRun("CI", jobs, { workflow_id: 7 }));

  test.each([
    ["skips everything", [FIRST, { test: "skipped", lint: "skipped" }], "FAILING (1 failed, 1 passed, 1 skipped)"],
    ["skips the failed job", [FIRST, { "test (3.12)": "skipped", lint: "success" }], "FAILING (1 failed, 1 passed)"],
    ["runs other jobs", [FIRST, { label: "success" }], "FAILING (1 failed, 2 passed)"],
    ["passes the failed job", [FIRST, { "test (3.12)": "success" }], "PASSING (2 passed)"],
    [
      "passes it, and a third skips it",
      [FIRST, { "test (3.12)": "success" }, { lint: "skipped" }],
      "PASSING (2 passed)",
    ],
    ["is still running", [FIRST, { lint: null }], "PENDING (1 pending)"],
    ["follows a cancelled matrix", [{ test: "cancelled" }, { "test (3.12)": "success" }], "PASSING (1 passed)"],
    [
      "skips a matrix that was cancelled while it ran",
      [{ "test (3.12)": "cancelled" }, { test: "skipped", lint: "success" }],
      "FAILING (1 cancelled, 1 passed, 1 skipped)",
    ],
    [
      "skips a single job that was cancelled while it ran",
      [{ test: "cancelled" }, { test: "skipped", lint: "success" }],
      "FAILING (1 cancelled, 1 passed)",
    ],
  ])("that %s gives the right verdict", async (_name, runs, verdict) => {
    addRuns(...runs);
    expect(await text("get_build_status")).toContain(`Checks: ${verdict}.`);
    hub.intercept(/check-runs/, refuse(403, "Resource not accessible by personal access token"));
    expect(await text("get_build_status")).toContain(`Checks: ${verdict}, as far as`);
  });

  test("that skips a job which was cancelled before it began passes", async () => {
    const [first] = addRuns({ test: "cancelled", deploy: "cancelled" }, { test: "success", deploy: "skipped" });
    first.jobs[1].rest.steps = [];
    expect(await text("get_build_status")).toContain("Checks: PASSING (1 passed, 1 skipped).");
  });

  test("that was skipped leaves the failure to be read and rerun", async () => {
    const [failed] = addRuns(FIRST, { test: "skipped" });
    expect(await text("get_build_failures")).toContain("test_rounding");
    await text("rerun_failed");
    expect(rerunIds()).toEqual([failed.rest.id]);
  });

  test("that passed leaves nothing to rerun", async () => {
    addRuns(FIRST, { "test (3.12)": "success" });
    expect(await text("rerun_failed")).toContain("Nothing was rerun.");
  });
});

test("a commit whose checks were all skipped has not passed", async () => {
  addRun("CI", { unit: "skipped", lint: "skipped" });
  expect(await text("get_build_status")).toContain("Checks: SKIPPED (2 skipped).");
  addRun("Docs", { docs: "success" });
  expect(await text("get_build_status")).toContain("Checks: PASSING (1 passed, 2 skipped).");
});

test("a red build is rerun though a job needs the failed one, and another deploys on main", async () => {
  const jobs = `
  unit: { steps: [run: npm test] }
  e2e: { needs: unit, steps: [run: npm run e2e] }
  ship: { needs: e2e, if: github.ref == 'refs/heads/main', environment: production }`;
  scene.box.write("shop/.github/workflows/ci.yml", `on: [push, pull_request]\njobs:${jobs}`);
  git("add", ".github");
  scene.sha = scene.commit();
  git("checkout", "-b", "flaky");
  scene.repo.addPull(43, "flaky", scene.sha);
  const { id } = addRun("CI", { unit: "failure", e2e: "skipped", ship: "skipped" }, { head_branch: "flaky" }).rest;
  expect(await text("rerun_failed")).toContain("its failed jobs are running again.\nFollow");
  expect(rerunIds()).toEqual([id]);
});

describe("a rerun that may deploy names the job, and needs the run's id", () => {
  async function expectOnlyById({ rest: { id } }) {
    const warning = `A rerun of run ${id} can start ship, which may deploy.`;
    expect(await text("rerun_failed")).toContain(`Nothing was rerun.\n${warning} To rerun`);
    expect(rerunIds()).toEqual([]);
    hub.intercept(RERUN, (proceed) => proceed().then(() => "drop"));
    expect(await text("rerun_failed", { run_id: id })).toContain(`running again.\n${warning}\n`);
    expect(rerunIds()).toEqual([id]);
  }

  test("when no workflow file explains a skipped job", () =>
    expectOnlyById(addRun("CI", { unit: "failure", ship: "skipped" })));

  test("when a later run has replaced the skipped job", async () => {
    const run = addRun("CI", { unit: "failure", ship: "skipped" }, { workflow_id: 7 });
    addRun("CI", { ship: "success" }, { workflow_id: 7 });
    await expectOnlyById(run);
  });

  test("when a failed job has an environment", async () => {
    const run = addRun("CI", { unit: "success", ship: "failure" });
    run.jobs[1].deployment = { environment: "production" };
    await expectOnlyById(run);
  });
});

describe("a run that cannot be rerun", () => {
  test("because it never started is explained, and the others are rerun", async () => {
    const [before, , after] = [
      addRun("CI", { unit: "failure" }),
      addRun("Broken", {}, { conclusion: "startup_failure" }),
      addRun("Docs", { docs: "failure" }),
    ];
    expect(await text("rerun_failed")).toMatch(/\(Broken\) could not start, so it cannot be rerun/);
    expect(rerunIds().sort()).toEqual([before.rest.id, after.rest.id]);
  });

  test("for any other reason does not stop the others, and is an error only if none restarts", async () => {
    addRun("CI", { unit: "failure" });
    addRun("Docs", { docs: "failure" });
    const tooOld = refuse(403, "Unable to retry this workflow run because it was created over a month ago");
    hub.intercept(RERUN, tooOld);
    expect(await text("rerun_failed")).toMatch(/running again.*over a month ago/s);
    hub.intercept(RERUN, tooOld);
    expect(await error("rerun_failed")).toContain("over a month ago");
  });
});

describe("a merge queue", () => {
  const QUEUE_SHA = "9".repeat(40);
  const removal = (reason) => ({
    __typename: "RemovedFromMergeQueueEvent",
    reason,
    createdAt: "2026-03-02T10:00:00Z",
    beforeCommit: { oid: QUEUE_SHA },
  });

  /** A green pull request, and the queue's own run. */
  function queued(conclusion, created_at = "2026-03-02T09:00:00Z") {
    git("checkout", "-b", "queued");
    const pull = scene.repo.addPull(70, "queued", scene.sha);
    pull.fields.isMergeQueueEnabled = true;
    addRun("CI", { unit: "success" }, { created_at });
    scene.repo.addRun(QUEUE_SHA, "CI", { event: "merge_group" }).addJob("e2e", conclusion, TEST_FAILURE);
    return pull;
  }

  test("that holds the pull request is pending, with its jobs", async () => {
    queued(null).fields.mergeQueueEntry = { state: "AWAITING_CHECKS", position: 2, headCommit: { oid: QUEUE_SHA } };
    expect(await text("get_build_status")).toMatch(
      /PENDING.*awaiting checks at position 2: Merge queue\nin progress: Merge queue \/ CI \/ e2e/s,
    );
  });

  test("that threw it out is a failure, whose log is read and whose run is not rerun", async () => {
    queued("failure").timeline.push(removal("failed_checks"));
    expect(await text("get_build_status")).toMatch(/FAILING.*removed \(failed checks\): Merge queue/s);
    expect(await text("get_pr")).toMatch(/Checks: FAILING.*\nMerge queue: removed \(failed checks\)/);
    expect(await text("get_build_failures")).toMatch(/Job: Merge queue \/ CI \/ e2e.*test_rounding/s);
    expect(await text("rerun_failed")).toMatch(/Nothing was rerun.*a person must/s);
  });

  test.each([
    ["a person took it out", [removal("manual")]],
    ["it is being merged", [removal("merged")]],
    ["a commit has followed", [removal("failed_checks"), { __typename: "PullRequestCommit" }]],
    ["an older commit was pushed afterwards", [removal("failed_checks")], "2026-03-02T11:00:00Z"],
  ])("is no failure when %s", async (_name, events, pushedAt?) => {
    queued("failure", pushedAt).timeline.push(...events);
    expect(await text("get_build_status")).toContain("Checks: PASSING");
  });

  test("that cannot be read costs only its own line", async () => {
    queued("failure");
    hub.intercept(/mergeQueueEntry/, refuse(403, "Forbidden"));
    expect(await text("get_build_status")).toMatch(/PASSING.*as far as.*Any merge queue could not be read/s);
  });
});

test("a wait ends at the first failure, and the next one waits for the rest", async () => {
  const run = addRun("CI", { unit: null, e2e: null });
  const waitUntil = async (change) => {
    const messages = [];
    const answer = text("get_build_status", { wait_seconds: 40 }, { onprogress: (update) => messages.push(update) });
    await until(() => messages.length > 0);
    change();
    return answer;
  };
  expect(await waitUntil(() => run.conclude(run.jobs[0], "failure"))).toContain("FAILING (1 failed, 1 pending)");
  expect(hub.seen(/check-runs/).length).toBeLessThan(5);
  expect(await waitUntil(() => run.conclude(run.jobs[1], "success"))).toContain("FAILING (1 failed, 1 passed)");
});
