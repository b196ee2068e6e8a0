import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { bodyOf, pagesOf, times } from "../code/support.js";
import { connect } from "../support/clients.js";
import { sharedSandbox } from "../support/sandbox.js";
import { checkoutAt, numbered } from "./support.js";

const box = sharedSandbox();
const TOKEN = "the-token-of-the-guest-profile-0123456789";
let gateway;
let client;
let count = 0;

const fresh = (files = { "a.txt": numbered() }) =>
  checkoutAt(box, client, box.repo(`root/checkout ${++count} ü`, files));

beforeAll(async () => {
  const shop = box.repo("shop", { "a.txt": numbered() });
  for (const name of ["secret", "plain"]) box.git(shop, "worktree", "add", "-b", name, box.path(name));
  gateway = await box.serve({
    repositories: { root: box.repo("root"), shop, secret: box.path("secret") },
    profiles: { guest: { token: TOKEN, repositories: ["shop"] } },
  });
  client = await gateway.connect("modern");
});

test("conflicts come first, with each side's own line numbers, and the default branch is among them", async () => {
  const main = fresh({ "a.txt": numbered(), "b.txt": numbered({}, "b") });
  const [mine, clean, rival, apart] = ["mine", "clean", "rival", "z-apart"].map((name) => main.worktree(name));
  mine.commit("Mine", { "b.txt": numbered({ 3: "mine" }, "b") });
  mine.write("a.txt", `new\nnew\n${numbered({ 10: "mine", 11: "mine too", 25: "mine" })}`);
  clean.write("b.txt", numbered({ 20: "clean" }, "b"));
  rival.commit("Rival", { "a.txt": numbered({ 5: "five\nsix\nseven\neight\nnine", 10: "x", 11: "y", 25: "rival" }) });
  apart.write("other.txt", "other\n");
  main.commit("Main", { "b.txt": numbered({ 3: "main" }, "b") });
  main.git("switch", "--detach", "HEAD~");
  expect(await mine.body("git_overlaps")).toEqual([
    "Compared with 4 other worktrees: 2 changed the same files, 1 would conflict.",
    "Default branch main: has moved into conflict in 1 file.",
    "Would conflict with the default branch main:",
    "  b.txt: line 3 here, line 3 there; modified here, modified there",
    `Would conflict with ${rival.repo} (rival):`,
    "  a.txt: lines 12-13, 27 here, lines 14-15, 29 there; modified here (uncommitted), modified there",
    `Merges cleanly, but also changed in ${clean.repo} (clean):`,
    "  b.txt: modified here, modified there (uncommitted)",
  ]);
  expect(await apart.body("git_overlaps")).toEqual([
    "Compared with 4 other worktrees: none has changed the same files.",
    "Default branch main: no conflict.",
  ]);
});

test("untracked, renamed, deleted and binary files count, and so do folders", async () => {
  const files = Object.fromEntries(["moved", "gone", "dir/one", "--cut"].map((name) => [name, numbered({}, name)]));
  const mine = fresh({ ...files, "logo.bin": "\0a", ".gitignore": "*.log\n" });
  const other = mine.worktree("other");
  for (const [side, text] of [
    [mine, "mine"],
    [other, "other"],
  ]) {
    for (const name of ["new\tü", "debug.log"]) side.write(name, `${text}\n`);
    side.write("logo.bin", `\0${text}`);
    side.write("--cut", side === mine ? numbered({ 4: "x" }, "--cut") : numbered({}, "--cut").replace(/.* 4 .*\n/, ""));
  }
  mine.git("mv", "moved", "arrived");
  mine.write("arrived", numbered({ 7: "mine" }, "moved"));
  other.write("moved", numbered({ 7: "other" }, "moved"));
  rmSync(join(mine.repo, "gone"));
  other.write("gone", numbered({ 1: "other" }, "gone"));
  mine.git("mv", "dir", "folder");
  other.write("dir/two", "two\n");
  mine.write("place", "a file\n");
  other.write("place/inside", "in a folder\n");
  const lines = (await mine.body("git_overlaps")).slice(3).map((line) => line.replaceAll(" (uncommitted)", "").trim());
  expect(lines.sort()).toEqual([
    '"new\\tü": line 1 here, line 1 there; added here, added there',
    "--cut: line 4 here, lines removed after 3 there; modified here, modified there",
    "dir/two: directory rename suggested conflict; added there",
    "gone: modify/delete conflict; deleted here, modified there",
    "logo.bin: binary conflict; modified here, modified there",
    "moved: line 7 here, line 7 there; renamed to arrived here, modified there",
    "place: file/directory conflict; added here",
  ]);
});

test("a file and a folder of one name conflict, with no other change", async () => {
  const mine = fresh();
  const other = mine.worktree("other");
  mine.write("place", "a file\n");
  other.write("place/inside", "in a folder\n");
  for (const side of [mine, other]) expect(await side.text("git_overlaps")).toContain("place: file/directory conflict");
});

test("a conflict that two merges have settled in opposite ways is found", async () => {
  const mine = fresh();
  const other = mine.worktree("other");
  for (const side of [mine, other]) side.commit("Edit", { "a.txt": numbered({ 2: side.repo }) });
  mine.git("merge", "--strategy=ours", "other");
  other.git("merge", "--strategy=ours", "main~");
  for (const side of [mine, other]) expect(await side.text("git_overlaps")).toMatch(/Would conflict.*\n {2}a\.txt: /);
});

test("worktrees with the same changes are all read", async () => {
  const mine = fresh();
  for (const side of [mine, ...times(12, (n) => mine.worktree(`twin-${n}`))]) side.write("notes.txt", "The same\n");
  const text = await mine.text("git_overlaps");
  expect(text).toContain("Compared with 12 other worktrees: 12 changed the same files");
  expect(text).not.toContain("Not looked at");
});

test("what is staged counts, though it is not on disk", async () => {
  const mine = fresh();
  const other = mine.worktree("other");
  for (const [index, side] of [mine, other].entries()) {
    mkdirSync(join(side.repo, "lib"));
    side.git("update-index", "--add", "--cacheinfo", `160000,${`${index + 1}`.repeat(40)},lib`);
  }
  expect(await mine.text("git_overlaps")).toMatch(/lib: .*conflict; added here \(uncommitted\), added there/);
});

test("a file is taken as git would commit it, whatever its name", async () => {
  const name = 'a "b" \\c\nd.txt';
  const mine = fresh({ [name]: numbered().replaceAll("\n", "\r\n") });
  const other = mine.worktree("other");
  // Git leaves the line endings of a file that was committed with CRLF.
  mine.git("config", "core.autocrlf", "input");
  mine.write(name, numbered({ 2: "mine" }).replaceAll("\n", "\r\n"));
  other.commit("Other", { [name]: numbered({ 20: "other" }).replaceAll("\n", "\r\n") });
  expect((await mine.body("git_overlaps")).slice(2)).toEqual([
    `Merges cleanly, but also changed in ${other.repo} (other):`,
    `  ${JSON.stringify(name)}: modified here (uncommitted), modified there`,
  ]);
});

test("the attributes that a sparse checkout leaves out still apply", async () => {
  const mine = fresh({ "src/a.txt": numbered(), ".gitattributes": "*.txt eol=crlf\n" });
  const other = mine.worktree("other");
  other.commit("Other", { "src/a.txt": numbered({ 20: "other" }) });
  mine.git("sparse-checkout", "set", "--no-cone", "/src/");
  mine.write("src/a.txt", numbered({ 2: "mine" }).replaceAll("\n", "\r\n"));
  expect(await mine.text("git_overlaps")).toContain("1 changed the same files, 0 would conflict");
});

test("it writes nothing to the repository, takes no lock, and runs no hook or merge driver", async () => {
  const mine = fresh({ "a.txt": numbered(), "b.txt": "b\n", ".gitattributes": "a.txt merge=own\n" });
  const other = mine.worktree("other");
  other.write("staged.txt", "staged\n");
  other.git("add", "staged.txt");
  mine.git("config", "core.splitIndex", "true");
  mine.git("config", "merge.own.driver", "touch driver-ran");
  box.write(join(mine.repo, ".git/hooks/post-index-change"), "#!/bin/sh\ntouch hook-ran\n", 0o755);
  for (const side of [mine, other]) {
    side.write("a.txt", numbered({ 2: side.repo }));
    utimesSync(join(side.repo, "b.txt"), 1, 1);
  }
  // Held by an agent's git. A lock that came and went would show in its folder's time.
  other.write(
    join("..", `checkout ${count} ü/.git/worktrees`, readdirSync(join(mine.repo, ".git/worktrees"))[0], "index.lock"),
    "",
  );
  const state = () =>
    [mine.repo, other.repo].flatMap((root) =>
      ["", ...readdirSync(root, { recursive: true })].map((name) => {
        const info = lstatSync(join(root, name));
        return [name, info.mtimeMs, info.isFile() && readFileSync(join(root, name), "hex")];
      }),
    );
  const before = state();
  expect(await mine.text("git_overlaps")).toContain("a.txt: line 2 here, line 2 there, unless its merge driver");
  expect(state()).toEqual(before);
  expect(readdirSync(join(box.stateDir, "scratch"))).toEqual([]);
});

test("what a killed worker left in the scratch folder is removed", async () => {
  const left = join(box.stateDir, "scratch/overlaps-left");
  mkdirSync(left, { recursive: true });
  utimesSync(left, 1, 1);
  await fresh().text("git_overlaps");
  expect(existsSync(left)).toBe(false);
});

test("it says what it did not look at", async () => {
  const mine = fresh();
  mine.git("branch", "--move", "develop");
  const [gone, huge, unrelated] = ["gone", "huge", "unrelated"].map((name) => mine.worktree(name));
  rmSync(gone.repo, { recursive: true });
  truncateSync(huge.write("data.bin", ""), 200 * 1024 * 1024);
  unrelated.git("switch", "--orphan", "pages");
  unrelated.commit("Pages", { "a.txt": "pages\n" });
  expect(await mine.body("git_overlaps")).toEqual([
    "Compared with 1 other worktree: none has changed the same files.",
    expect.stringContaining("No default branch was found."),
    "Not looked at:",
    `  ${gone.repo} (gone): missing`,
    `  ${huge.repo} (huge): 1 uncommitted file left out, as too large, too many or unreadable`,
    `  ${unrelated.repo} (pages): they share no history in this clone`,
  ]);
  expect(await fresh({}).text("git_overlaps")).toContain("No commits yet");
});

test("a conflict over a submodule hides no other, and a merge under way is named", async () => {
  const mine = fresh();
  const other = mine.worktree("other");
  for (const [index, side] of [mine, other].entries()) {
    mkdirSync(join(side.repo, "lib"));
    side.git("update-index", "--add", "--cacheinfo", `160000,${`${index + 1}`.repeat(40)},lib`);
    side.commit("Edit", { "a.txt": numbered({ 2: side.repo }) });
  }
  expect(await mine.text("git_overlaps")).toMatch(/a\.txt: line 2 here.*\n {2}lib: .*conflict/);
  other.git("merge", "--no-commit", "--strategy=ours", "main");
  expect(await mine.text("git_overlaps")).toContain("(other): whatever is still to come of its merge");
});

test("the default branch is the remote's, in a shallow clone too", async () => {
  const origin = fresh();
  origin.git("branch", "--move", "develop");
  origin.commit("Second", { "b.txt": "b\n" });
  const clone = checkoutAt(box, client, box.path("root/shallow"));
  origin.git("clone", "--depth=1", `file://${encodeURI(origin.repo)}`, clone.repo);
  origin.commit("Theirs", { "a.txt": numbered({ 9: "theirs" }) });
  clone.git("fetch");
  clone.write("a.txt", numbered({ 9: "mine" }));
  expect(await clone.text("git_overlaps")).toContain("the default branch origin/develop:\n  a.txt: line 9 here");
});

test("a profile sees only its own repositories and its own agents", async () => {
  const [shop, secret, plain] = ["shop", "secret", "plain"].map((name) => box.path(name));
  for (const folder of [shop, secret, plain]) box.write(join(folder, "a.txt"), numbered({ 1: folder }));
  const guest = (options) => connect(Object.create(gateway, { token: { value: TOKEN } }), "modern", options);
  const [owner, visitor] = [await gateway.connect("legacy", { name: "owner" }), await guest({ name: "visitor" })];
  for (const repo of [secret, plain]) await owner.text("git_status", { repo });
  const seen = (caller) => caller.text("git_overlaps", { repo: "shop" });

  expect(await seen(client)).toMatch(new RegExp(`${secret} \\(secret, last used by owner \\S{6}\\)`));
  expect(await seen(visitor)).toContain(`Compared with 1 other worktree:`);
  expect(await seen(visitor)).not.toMatch(/secret|owner/);
  expect(await seen(await gateway.connect("modern", { repo: "shop" }))).not.toContain("secret");
  await visitor.text("git_status", { repo: plain });
  for (const caller of [visitor, client]) expect(await seen(caller)).toContain(`${plain} (plain, last used by visitor`);
  await expect(visitor.text("worktree_survey", { repo: "shop" })).rejects.toThrow(/worktree_survey/);
});

test("a long answer comes whole, in pages", async () => {
  const mine = fresh();
  const other = mine.worktree("other");
  const names = times(120, (n) => `${"folder/".repeat(10)}${n}.txt`);
  for (const name of names)
    for (const side of [mine, other]) side.write(name, name.endsWith("/99.txt") ? side.repo : name);
  const pages = await pagesOf(client, "git_overlaps", { repo: mine.repo });
  expect(pages.length).toBeGreaterThan(1);
  const listed = bodyOf(...pages).flatMap((line) => /^ {2}(\S+):/.exec(line)?.[1] ?? []);
  expect(listed[0]).toBe(names[98]);
  expect(listed.sort()).toEqual(names.sort());
});
