// Times the code tools through a real gateway, on a repository made of the installed packages' source files.
// The peer for code_search is bare ripgrep, in the same run. Exits with 1 if a figure misses its target.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { rgPath } from "@vscode/ripgrep";
import { git, makeCorpus, makeTenfold } from "./code/corpus.mjs";
import { cpuLaps, median, middle, RUNS, record, table, time } from "./code/figures.mjs";
import { serve } from "./code/gateway.mjs";
import { measureOverlaps } from "./code/overlaps.mjs";

/** The targets are for the default. A smaller number, as the first argument, only tries the benchmark out. */
const LINES = Number(process.argv[2] ?? 500_000);
const WORKTREES = 50;
/** No definition has this name, so the whole index is needed. */
const FUZZY = "parsfil";
/** Longer than the threads of a build stay. */
const THREADS_GONE_MS = 7000;

const home = mkdtempSync(join(tmpdir(), "repomux-bench-"));
const repo = join(home, "corpus");
let gateway;
try {
  const files = makeCorpus(repo, LINES);
  gateway = await serve(home, repo);
  await measure(files);
  await measureCommit();
  await measureWorktrees();
  await measureCache();
  await gateway.stop();
  await measureOverlaps(LINES);
  await measureTenfold(files);
} finally {
  await gateway?.stop();
  rmSync(home, { recursive: true });
}
console.table(table);
console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`);

async function measure(files) {
  const symbols = (query) => gateway.call("code_symbols", { query });
  const status = () => gateway.call("git_status", {});
  record("git_status, at rest", await median(status), "ms");
  const before = await gateway.workerMegabytes();

  const worker = await gateway.workerPid();
  const lap = cpuLaps(worker);
  const ownChildrenLap = cpuLaps(process.pid, true);

  let isIndexing = true;
  let peak = 0;
  const waits = [];
  const first = time(index).finally(() => {
    isIndexing = false;
  });
  while (isIndexing) {
    waits.push(await time(status));
    peak = Math.max(peak, await gateway.workerMegabytes());
    await sleep(200);
  }
  record("first index", (await first) / 1000, "s", 15, lap(1000));
  record("git_status while indexing, median", middle(waits), "ms");
  record("git_status while indexing, worst", Math.max(...waits), "ms", 500);
  await sleep(THREADS_GONE_MS);
  record("worker's memory before", before, "MB");
  record("worker's memory at its peak", peak, "MB");
  record("worker's memory afterwards", await gateway.workerMegabytes(), "MB", (before + peak) / 2);
  lap();
  record("warm query", await median(() => symbols("parse")), "ms", 100, lap(RUNS));
  record("warm query, fuzzy", await median(() => symbols(FUZZY)), "ms", 100, lap(RUNS));

  // A rare name, a common one, and one that is in most files.
  for (const symbol of ["AbortController", "parse", "length"]) {
    const references = () => gateway.call("code_references", { symbol });
    const [, found] = /\n(\d+ references? in \d+ files?(?=, by name)|No matches)/.exec(await references());
    lap();
    record(`code_references "${symbol}", ${found}`, await median(references), "ms", 300, lap(RUNS));
  }

  // A file of middling size, and a new name each time, so that the cache cannot answer.
  const scripts = files.filter(({ path }) => /\.[cm]?[jt]s$/.test(path)).sort((a, b) => a.size - b.size);
  const edited = scripts[scripts.length >> 1].path;
  let edits = 0;
  const editAndAsk = async () => {
    appendFileSync(edited, `\nfunction edited${++edits}() {}\n`);
    if (!(await symbols(`edited${edits}`)).includes("1 exact")) throw new Error("The edit did not show.");
  };
  record("query after an edit", await median(editAndAsk), "ms", 200, lap(RUNS));
  const afterPause = [];
  for (let run = 0; run < 3; run++) afterPause.push(await sleep(THREADS_GONE_MS).then(() => time(editAndAsk)));
  record("query after a pause and an edit", middle(afterPause), "ms", 200, lap(afterPause.length));

  for (const query of ["no such text anywhere", "AbortController", "return"]) {
    const [ours, bare] = [[], []];
    ownChildrenLap();
    for (let run = 0; run < RUNS; run++) {
      ours.push(await time(() => gateway.call("code_search", { query })));
      bare.push(await time(() => bareRipgrep(query)));
    }
    record(`bare ripgrep "${query}"`, middle(bare), "ms", undefined, ownChildrenLap(RUNS));
    record(`code_search "${query}"`, middle(ours), "ms", 1.5 * middle(bare) + 20, lap(RUNS));
  }

  await gateway.stop();
  gateway = await serve(home, repo);
  record("index after a restart, from the cache", (await time(index)) / 1000, "s");
}

async function measureCommit() {
  const search = () => gateway.call("code_search", { query: "AbortController", ref: "HEAD" });
  await search();
  record('code_search "AbortController" in a commit', await time(search), "ms", 2000);
}

async function measureWorktrees() {
  const before = await gateway.workerMegabytes();
  for (let count = 0; count < WORKTREES; count++) {
    const worktree = join(home, `worktree${count}`);
    git(repo, "worktree", "add", "--detach", worktree);
    await index(worktree);
    git(repo, "worktree", "remove", worktree);
  }
  await sleep(THREADS_GONE_MS);
  record("worker's memory with one checkout", before, "MB");
  record(`worker's memory after ${WORKTREES} removed worktrees`, await gateway.workerMegabytes(), "MB", before + 100);
}

async function measureCache() {
  const cacheMebibytes = () => Number.parseInt(execFileSync("du", ["-sk", join(home, "state/symbols")]), 10) / 1024;
  const before = cacheMebibytes();
  const line = (name) => `def generated_${name}(${"a_long_parameter".repeat(8)}): pass\n`;
  for (let build = 0; build < 12; build++) {
    for (const file of ["a", "b"]) {
      const lines = Array.from({ length: LINES / 27 }, (_, number) => line(`${file}_${build}_${number}`));
      writeFileSync(join(repo, `generated_${file}.py`), lines.join(""));
    }
    await index();
  }
  // The cache keeps 64 MiB for large files.
  record("cache's growth, 12 builds of two generated files", cacheMebibytes() - before, "MiB", 64.1);
}

async function measureTenfold(files) {
  const tenfold = join(home, "tenfold");
  makeTenfold(tenfold, repo, files);
  gateway = await serve(home, tenfold);
  // This starts the build, and is cut off when the gateway stops.
  gateway.call("code_symbols", { query: FUZZY }).catch(() => {});
  await sleep(3000);
  for (const tool of ["code_references", "code_definition", "code_read", "code_symbols"]) {
    const name = `needed_by_${tool}`;
    writeFileSync(join(tenfold, `${name}.js`), `function ${name}() {}\n${name}();\n`);
    const ask = async () => {
      const answer = await gateway.call(tool, tool === "code_symbols" ? { query: name } : { symbol: name });
      if (!answer.includes(`${name}.js`)) throw new Error(`${tool} did not find ${name}: ${answer}`);
    };
    record(`${tool} while ten times the lines are indexed`, await time(ask), "ms", 3000);
  }
}

async function index(checkout = repo) {
  while ((await gateway.call("code_symbols", { repo: checkout, query: FUZZY })).includes("still building"));
}

async function bareRipgrep(query) {
  const child = spawn(rgPath, ["--no-config", "--line-number", "--fixed-strings", query], {
    cwd: repo,
    stdio: ["ignore", "pipe", "ignore"],
  });
  child.stdout.resume();
  await once(child, "close");
}
