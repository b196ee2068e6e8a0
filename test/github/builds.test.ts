import { once } from "node:events";
import { existsSync, readdirSync, rmSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { until } from "../support/processes.js";
import { jobLog, refuse, shop, TEST_FAILURE, TOKEN, TYPE_ERROR } from "./support.js";

const scene = shop(async ({ box, github }) => {
  const NODE_OPTIONS = `--require ${JSON.stringify(fileURLToPath(new URL("hold-log.cjs", import.meta.url)))}`;
  return { repositories: { shop: { path: box.path("shop"), github, env: { NODE_OPTIONS } } } };
});
const { hub, box, text, error } = scene;
const addRun = (name = "CI", fields = {}) => scene.repo.addRun(scene.sha, name, fields);
const cacheFolder = () => join(box.stateDir, "cache/job-logs-1");

describe("github_get_build_status", () => {
  test("merges jobs, other apps' checks and commit statuses, over several pages, the worst first", async () => {
    const run = addRun();
    for (let shard = 0; shard < 120; shard++) run.addJob(`unit (${shard})`, "success");
    const failed = run.addJob("types", "failure");
    scene.repo.addCheck(scene.sha, "licences", { conclusion: "neutral" });
    scene.repo.addStatus(scene.sha, "deploy", "pending", "Building\nChecks: PASSING");
    const answer = await text("get_build_status");
    expect(answer).toContain(
      `acme/shop#42 at ${scene.sha.slice(0, 7)}\nChecks: FAILING (1 failed, 1 pending, 120 passed, 1 skipped).`,
    );
    expect(answer).toContain(
      `failure: CI / types (job_id ${failed.rest.id}, run_id ${run.rest.id})\n` +
        "pending: deploy (https://ci.example/deploy)\n> Building Checks: PASSING\nsuccess: CI / unit (0)",
    );
  });

  test("tells no checks from pending ones, and from a run that waits for approval", async () => {
    expect(await text("get_build_status")).toMatch(/Checks: none reported for this commit\..*with conflicts/s);
    const run = addRun("CI", { status: "queued", conclusion: null });
    expect(await text("get_build_status")).toContain("Checks: PENDING (1 pending).");
    Object.assign(run.rest, { status: "completed", conclusion: "action_required" });
    expect(await text("get_build_status")).toMatch(/Checks: BLOCKED.*A person must act/s);
  });

  test("a deployment that waits for approval is blocked, and is not waited for", async () => {
    const run = addRun();
    run.addJob("unit", "success");
    run.addJob("deploy", null).rest.status = "waiting";
    run.rest.status = "waiting";
    const answer = await text("get_build_status", { wait_seconds: 40 });
    expect(answer).toMatch(/Checks: BLOCKED \(1 blocked, 1 passed\).*A person must act.*waiting: CI \/ deploy/s);
    expect(hub.seen(/check-runs/)).toHaveLength(1);
  });

  test("a run that was replaced by a later one does not count", async () => {
    const first = addRun();
    first.addJob("unit", "cancelled");
    addRun("CI", { workflow_id: first.rest.workflow_id }).addJob("unit", "success");
    expect(await text("get_build_status")).toContain("Checks: PASSING (1 passed).");
  });

  test("waits for checks to appear and to finish, with progress", async () => {
    const messages = [];
    const onprogress = ({ message }) => messages.push(message);
    const changes = [() => addRun().addJob("unit", null), (run) => run.conclude(run.jobs[0], "success")];
    // A look is three reads. The build moves on between looks, once the last one has been reported.
    let reads = 0;
    const moveOn = async (proceed) => {
      const look = Math.floor(reads++ / 3);
      await until(() => messages.length >= look);
      if (changes.length > 2 - look) changes.shift()(scene.repo.runs[0]);
      return proceed();
    };
    hub.intercept(/check-runs|\/status|actions\/runs/, moveOn, 9);
    expect(await text("get_build_status", { wait_seconds: 600 }, { onprogress })).toContain("Checks: PASSING");
    expect(messages).toEqual(["Checks: none reported for this commit.", "Checks: PENDING (1 pending)."]);
  });

  test("a wait that runs out, or is cut short, still gives the last state", async () => {
    addRun().addJob("unit", null);
    expect(await text("get_build_status", { wait_seconds: 1 })).toMatch(/PENDING.*\nNot finished. To wait, call again/);
    hub.intercept(/check-runs/, (proceed) => proceed());
    hub.intercept(/check-runs/, refuse(503, "Unavailable"), 3);
    expect(await text("get_build_status", { wait_seconds: 40 })).toMatch(/PENDING.*ended early.*503/s);
  });

  test("a token that may not read check runs still sees the jobs, and is told what it misses", async () => {
    addRun().addJob("types", "failure");
    hub.intercept(/check-runs/, refuse(403, "Resource not accessible by personal access token"));
    expect(await text("get_build_status")).toMatch(
      /FAILING.*as far as the token can see.*"Checks: read".*CI \/ types/s,
    );
  });
});

describe("github_get_build_failures", () => {
  test("gives step, command, test, place and log lines, and folds a matrix", async () => {
    const run = addRun();
    const types = run.addJob("types", "failure", TYPE_ERROR, "Check types");
    for (const version of ["3.11", "3.12", "3.13"]) run.addJob(`unit (${version})`, "failure", TEST_FAILURE);
    run.addJob("unit (3.14)", "cancelled", "never read");
    run.addJob("docs", "success", "never read");
    const answer = await text("get_build_failures");
    expect(answer).toContain(
      `Job: CI / types [job_id ${types.rest.id}]\nStep: Check types (exit code 1, log lines 1-6)\n  $ npm run typecheck`,
    );
    expect(answer).toContain("[build] tsc packages/cart/src/total.ts:14 (log line 5)");
    expect(answer.match(/\[test\] pytest \S*test_rounding at tests\/test_total.py:8/g)).toHaveLength(1);
    expect(answer).toMatch(/Fails the same way: CI \/ unit \(3.12\).*unit \(3.13\)/);
    expect(answer).toMatch(/cancelled: CI \/ unit \(3.14\).*\nNot read here; github_get_job_log/);
    expect(hub.seen(/download/)).toHaveLength(4);

    const onlyBuild = await text("get_build_failures", { run_id: run.rest.id, kind: "build" });
    expect(onlyBuild).toContain("TS2322");
    expect(onlyBuild).not.toContain("test_rounding");
    expect(hub.seen(/download/)).toHaveLength(4);
  });

  test("annotations and summaries fill in where there is no log", async () => {
    const note = { path: "src/a.ts", start_line: 3, annotation_level: "failure", message: "Unused import" };
    addRun().addJob("lint", "failure", undefined, "Run the linter").annotations.push(note);
    addRun("Broken", { conclusion: "startup_failure" });
    const output = { title: "Coverage fell", summary: "71% < 80%" };
    scene.repo.addCheck(scene.sha, "coverage", {
      conclusion: "failure",
      output,
      annotations: [{ ...note, message: "Not covered" }],
    });
    scene.repo.addStatus(scene.sha, "deploy", "error", "No such bucket");
    const answer = await text("get_build_failures");
    expect(answer).toMatch(/Failed step: Run the linter\n.*expired.*\n\[failure\] src\/a.ts:3\n> Unused import/);
    expect(answer).toContain("failure: coverage\n> Coverage fell\n> 71% < 80%\n[failure] src/a.ts:3\n> Not covered");
    expect(answer).toContain("error: deploy (https://ci.example/deploy)\n> No such bucket");
    expect(answer).toMatch(/startup failure: Broken.*\nThe run could not start/);
  });

  test("a place that a tool gave only as an annotation is shown beside the log", async () => {
    const job = addRun().addJob("lint", "failure", jobLog("phpstan", ["##[error]Undefined variable: $tax"]));
    job.annotations.push(
      { path: "src/Cart.php", start_line: 14, annotation_level: "failure", message: "Undefined variable: $tax" },
      { path: ".github", start_line: 1, annotation_level: "failure", message: "Process completed with exit code 1." },
    );
    expect(await text("get_build_failures")).toMatch(/\[failure\] src\/Cart.php:14\n> Undefined variable: \$tax$/);
  });

  test("a job that was cancelled for taking too long says so", async () => {
    const message = "The job has exceeded the maximum execution time of 10m0s";
    const job = addRun().addJob("unit", "cancelled", jobLog("npm test", ["waiting for the database"]));
    job.annotations.push({ path: ".github", start_line: 1, annotation_level: "failure", message });
    expect(await text("get_build_failures")).toMatch(/waiting for the database.*\[failure\]\n> The job has exceeded/s);
  });

  test("a finished job is read while its run goes on", async () => {
    const run = addRun();
    const job = run.addJob("types", null, TYPE_ERROR);
    run.addJob("unit", null);
    expect(await text("get_build_failures")).toContain("Nothing has failed so far.");
    run.conclude(job, "failure");
    expect(await text("get_build_failures")).toContain("TS2322");
  });

  test("what does not fit comes with the cursor", async () => {
    const names = Array.from({ length: 150 }, (_, index) => `missing${index}`);
    const lines = names.map((name, index) => `src/total.ts(${index + 1},1): error TS2304: Cannot find name '${name}'.`);
    addRun().addJob("types", "failure", jobLog("tsc", lines));
    scene.repo.addStatus(scene.sha, "deploy", "error", "No such bucket");
    const pages = await scene.pages("get_build_failures");
    expect(pages.length).toBeGreaterThan(1);
    expect(pages[0]).toContain("No such bucket");
    expect(names.filter((name) => !pages.join().includes(`'${name}'`))).toEqual([]);
  });

  test("the worker answers other calls while it extracts a log", async () => {
    addRun().addJob("types", "failure", TYPE_ERROR);
    const hold = box.write("hold-log", "");
    const release = () => rmSync(hold, { force: true });
    onTestFinished(release);
    const failures = text("get_build_failures");
    await until(() => existsSync(`${hold}.reached`));
    expect(await scene.client.text("git_log")).toContain("Round totals");
    release();
    expect(await failures).toContain("TS2322");
  });
});

describe("github_get_job_log", () => {
  const addLog = (log, conclusion = "failure") => ({ job_id: addRun().addJob("unit", conclusion, log).rest.id });

  test("greps and pages a log that is downloaded once, without the token", async () => {
    const job = addLog(
      jobLog(
        "make",
        Array.from({ length: 2000 }, (_, index) => `compiling unit ${index}`),
      ),
    );
    const [found, range] = await Promise.all([
      text("get_job_log", { ...job, grep: "UNIT 199[89]$" }),
      text("get_job_log", { ...job, from_line: 5, to_line: 6 }),
    ]);
    expect(found).toMatch(/\(failure, 2005 lines\)\n.*\n2003: compiling unit 1998\n2004: compiling unit 1999$/);
    expect(range).toMatch(/\n5: compiling unit 0\n6: compiling unit 1$/);
    const pages = await scene.pages("get_job_log", { ...job, grep: "compiling" });
    expect(new Set(pages.join("\n").match(/^\d+: compiling/gm)).size).toBe(2000);
    expect(hub.seen(/download/).map(({ token }) => token)).toEqual([undefined]);
  });

  test("a log that reaches the cache while its address is asked for is not downloaded again", async () => {
    const job = addLog("text\n");
    await text("get_job_log", job);
    const path = join(cacheFolder(), readdirSync(cacheFolder())[0]);
    rmSync(path);
    hub.intercept(/\/logs$/, (proceed) => box.write(path, "from another call\n") && proceed());
    expect(await text("get_job_log", job)).toMatch(/\n1: from another call$/);
  });

  test("a token that a job printed is not passed on", async () => {
    expect(await text("get_job_log", addLog(`token=${TOKEN}\n`))).toContain("1: token=[redacted]");
  });

  test("says why there is no log, or what is wrong with the call", async () => {
    expect(await error("get_job_log", addLog(undefined))).toContain("it has expired");
    expect(await error("get_job_log", addLog("", null))).toContain('has not finished (in progress, at step "Test")');
    expect(await error("get_job_log", { job_id: 1 })).toContain("There is no job 1 in acme/shop.");
    const job = addLog("text\n");
    expect(await error("get_job_log", { ...job, from_line: 3, to_line: 2 })).toContain("is before from_line");
    expect(await error("get_job_log", { ...job, cursor: "2" })).toContain("not a cursor from this tool");
  });

  test("a download that is cut off or too large is not kept", async () => {
    const job = addLog("whole\n");
    const announce = (length) => (_proceed, response) =>
      new Promise((resolve) =>
        response.writeHead(200, { "content-length": length }).write("part", () => resolve("drop")),
      );
    hub.intercept(/download/, announce(100));
    hub.intercept(/download/, (_proceed, response) => {
      response.writeHead(200, { "content-length": 600 * 1024 ** 2 }).flushHeaders();
      return once(response, "close").then(() => "drop");
    });
    expect(await error("get_job_log", job)).toMatch(/The connection to http:\/\/127.0.0.1:\d+ was lost/);
    expect(await error("get_job_log", job)).toContain("larger than the limit of 512 MiB");
    expect(await text("get_job_log", job)).toMatch(/\n1: whole$/);
  });

  test("the cache drops what is old, left over or beyond its size", async () => {
    const plant = (name, hoursOld, mebibytes) => {
      const path = box.write(join(cacheFolder(), name), "");
      const time = new Date(Date.now() - hoursOld * 3600_000);
      truncateSync(path, mebibytes * 1024 ** 2);
      utimesSync(path, time, time);
      return path;
    };
    const files = [
      plant("a.log", 1, 500),
      plant("b.log", 2, 400),
      plant("c.log", 3, 400),
      plant("d.log", 200, 0),
      plant("e.tmp", 1, 0),
    ];
    await text("get_job_log", addLog("new\n"));
    expect(files.map((file) => existsSync(file))).toEqual([true, true, false, false, false]);
  });
});

describe("github_rerun_failed", () => {
  const RERUN = /rerun-failed-jobs/;

  test("reruns the commit's failed runs, and a repeat starts nothing", async () => {
    const [red, green] = [addRun("CI"), addRun("Docs")];
    red.addJob("unit", "failure");
    green.addJob("docs", "success");
    expect(await text("rerun_failed")).toContain(`Run ${red.rest.id} (CI): its failed jobs are running again.`);
    expect(await text("rerun_failed")).toMatch(/Nothing was rerun.\n.*in progress \(attempt 2\)/);
    expect(await text("rerun_failed", { run_id: green.rest.id })).toContain("Nothing was rerun.");
    expect(hub.seen(RERUN)).toHaveLength(1);
  });

  test("a cancelled run starts again only when it is named", async () => {
    const deploy = addRun("Deploy");
    deploy.addJob("production", "cancelled");
    expect(await text("rerun_failed")).toMatch(/Nothing was rerun.\n.*\(Deploy\) was cancelled.*"run_id"\.$/);
    expect(hub.seen(RERUN)).toEqual([]);
    expect(await text("rerun_failed", { run_id: deploy.rest.id })).toContain("running again");
  });

  test("after a lost answer it looks at the run, and does not ask again", async () => {
    addRun().addJob("unit", "failure");
    hub.intercept(RERUN, () => "drop");
    hub.intercept(RERUN, (proceed) => proceed().then(() => "drop"));
    expect(await error("rerun_failed")).toContain("The outcome of this call is unknown");
    expect(await text("rerun_failed")).toContain("running again");
    expect(hub.seen(RERUN)).toHaveLength(2);
  });
});
