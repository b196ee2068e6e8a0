// An empty answer is true, or says what was not looked at.
import { chmodSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { sharedSandbox } from "../support/sandbox.js";
import { bodyOf, times } from "./support.js";

const box = sharedSandbox();
let client;
const body = async (tool, args) => bodyOf(await client.text(tool, { repo: "shop", ...args }));

beforeAll(async () => {
  const shop = box.repo("shop", {
    "RouteCollector.php": "<?php\nnamespace Slim\\Routing;\nclass RouteCollector {}\n",
    "errors.js": "const codes = {\n  ERR_ALREADY_SENT: createError(),\n  'quoted_key': 1,\n};\n",
    "Main.kt": "fun checkout() {}\nfun refund() {}\n",
    "refund.py": "def refund(): pass\n",
    "limit.rs": [
      "const LIMIT: u8 = 1;",
      'fn show() { println!("{LIMIT}"); }',
      'fn pad() { println!("up to {LIMIT:>4}"); }',
      'fn other() { println!("{{LIMIT}} LIMIT"); let text = "{LIMIT}"; }',
    ].join("\n"),
    "deploy.sh": 'TARGET=prod\necho "to $TARGET" \'$TARGET\'\n# $TARGET\necho TARGET_2 "TARGET"\n',
    "src/build/report.py": "def render_report(): pass\n",
    "src/build/linked/notes.txt": "nothing\n",
    "sent.py": ["def sent(): pass", ...times(70, (n) => `def set_content_${n}(): pass`)].join("\n"),
  });
  box.write("shop/.gitignore", "build/\n");
  box.write("shop/build/out.py", "def render_report(): pass\n");
  box.write("outside/notes.txt", "render_report\n");
  rmSync(box.path("shop/src/build/linked"), { recursive: true });
  symlinkSync(box.path("outside"), box.path("shop/src/build/linked"));
  const web = box.repo("web", { "pay.py": "def checkout(): pass\n" });
  client = await (await box.serve({ repositories: { shop, web } })).connect("modern");
});

describe("a definition", () => {
  test.each(["RouteCollector", "Slim\\Routing\\RouteCollector"])("of the PHP class %s is found", async (symbol) => {
    expect((await body("code_definition", { symbol }))[1]).toBe(
      "RouteCollector.php, lines 3-3 of 3: class RouteCollector",
    );
  });

  test.each([
    ["ERR_ALREADY_SENT", "    2: ERR_ALREADY_SENT: createError(),"],
    ["quoted_key", "    3: 'quoted_key': 1,"],
    ["checkout", "  1: fun checkout() {}"],
  ])("of %s, which is not parsed, is among the text matches", async (symbol, line) => {
    for (const lines of [await body("code_definition", { symbol }), await body("code_symbols", { query: symbol })]) {
      expect(lines[0]).toContain("these are text matches: 1 line in 1 file");
      expect(lines.at(-1)).toBe(line);
    }
    expect(await client.error("code_read", { repo: "shop", symbol })).toContain("The name is in 1 file");
  });

  test("that is found does not hide a file of another language", async () => {
    expect((await body("code_definition", { symbol: "refund" })).at(-1)).toBe(
      "Not parsed, but with that name: 1 file (such as Main.kt).",
    );
    expect((await body("code_symbols", { kind: "enum" }))[0]).toMatch(/^No matches.*Not parsed: \d files in other/);
  });

  test('is looked for in every repository with repo "*", and text matches come last', async () => {
    const [top, first, second] = (await client.text("code_definition", { repo: "*", symbol: "checkout" })).split(
      "\n\n",
    );
    expect(top).toContain("2 with matches");
    expect(first).toMatch(/^web: .*\n1 definition, by name/);
    expect(second).toMatch(/^shop: .*\n.*text matches/);
  });
});

test.each([
  ["LIMIT", ["2", "3"]],
  ["TARGET", ["2"]],
])("%s is used where a string takes it in", async (symbol, lines) => {
  expect((await body("code_references", { symbol })).join("\n").match(/(?<=^ +)\d+/gm)).toEqual(lines);
});

describe.each(["shop", "*"])("with repo %j, a tracked file that is ignored", (repo) => {
  test.each([
    ["code_search", { query: "render_report" }],
    ["code_symbols", { query: "render_report" }],
    ["code_definition", { symbol: "render_report" }],
    ["code_references", { symbol: "render_report" }],
  ])("is counted by %s, and not shown", async (tool, args) => {
    const text = await client.text(tool, { repo, ...args });
    expect(text).toContain("Skipped files: 1 tracked but ignored (such as src/build/report.py).");
    expect(text).not.toContain("def render");
  });
});

test("an ignored file that does not match, or that the glob leaves out, is not counted", async () => {
  expect((await body("code_references", { symbol: "absent" }))[0]).not.toContain("ignored");
  expect(await body("code_search", { query: "absent" })).toEqual([
    "No matches. Case matters. Not searched: 1 tracked but ignored (such as src/build/report.py).",
  ]);
  expect(await body("code_search", { query: "render_report", glob: "*.go" })).toEqual(["No matches. Case matters."]);
});

test.each([
  ["code_search", "query", "render_r", { glob: "src" }],
  ["code_search", "query", "def r", { ref: "HEAD", glob: "src" }],
  ["code_search", "query", "^def [a-s]", { regex: true, glob: "src" }],
  ["code_symbols", "query", "render_r", {}],
  ["code_references", "symbol", "def rend", {}],
])("%s with the %s %j does not tell what an ignored file holds", async (tool, name, text, args) => {
  const [answer] = await body(tool, { [name]: text, ...args });
  expect(answer).toMatch(/Not searched: \d tracked but ignored/);
  expect(answer).not.toContain("Skipped");
});

test("an empty answer names a huge file, a submodule's ignored files, and what is not checked out", async () => {
  const repo = box.repo("web/parts", { "kept/a.txt": "a\n", "dropped/b.txt": "needle\n" });
  const library = box.repo("library", { "made.txt": "needle\n" });
  box.commit(library, "Ignore", { ".gitignore": "made.txt\n" });
  for (const name of ["lib", "unused"])
    box.git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, name);
  box.commit(repo, "Libraries", {});
  box.git(repo, "submodule", "deinit", "unused");
  box.git(repo, "sparse-checkout", "set", "kept");
  truncateSync(box.write("web/parts/dump.sql", "needle\n"), 65 * 1024 * 1024);
  expect(await body("code_search", { repo, query: "needle" })).toEqual([
    "No matches. Case matters. Skipped files: 1 tracked but ignored (such as lib/made.txt). " +
      "Not searched: 1 huge, 1 submodule that is not checked out (such as dump.sql, unused). " +
      'Files outside the sparse checkout were not searched; code_search with "ref" does.',
  ]);
});

test("a listing of files follows a new folder, and what .ignore says of a nested clone", async () => {
  const repo = box.repo("web/listed", { "a.py": "def job_a(): pass\n" });
  box.repo("web/listed/inner", { "b.py": "def job_b(): pass\n" });
  const jobs = async () => (await body("code_symbols", { repo, query: "job" })).join().match(/job_\w(?=:)/g);
  expect(await jobs()).toEqual(["job_a", "job_b"]);
  box.write("web/listed/.ignore", "");
  box.write("web/listed/new/c.py", "def job_c(): pass\n");
  expect(await jobs()).toEqual(["job_a", "job_b", "job_c"]);
  box.write("web/listed/.ignore", "/inner/b.py\n");
  for (let call = 0; call < 2; call++) expect(await jobs()).toEqual(["job_a", "job_c"]);
});

test("a submodule that comes to be ignored leaves the listing, and an answer names it", async () => {
  const repo = box.repo("web/vendoring", { "a.py": "def job_a(): pass\n" });
  const library = box.repo("vendored", { "b.py": "def job_b(): pass\n" });
  box.git(repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib");
  const jobs = async () => (await body("code_symbols", { repo, query: "job" })).join().match(/job_\w(?=:)/g);
  expect(await jobs()).toEqual(["job_a", "job_b"]);
  box.write("web/vendoring/.git/info/exclude", "vendor/\n");
  expect(await jobs()).toEqual(["job_a"]);
  expect(await body("code_search", { repo, query: "job_b" })).toEqual([
    "No matches. Case matters. Not searched: 1 tracked but ignored (such as vendor/lib).",
  ]);
});

test("text beyond ASCII is found in Latin-1 too, and never in the bytes of another character", async () => {
  box.write("web/menu/a.txt", Buffer.from("un café\n", "latin1"));
  box.write("web/menu/b.txt", "deux cafés\n");
  box.write("web/menu/c.txt", "caf马\n");
  expect(await body("code_search", { repo: "web", query: "café" })).toEqual([
    "2 matching lines in 2 files.",
    ...["menu/a.txt", "  1: un café", "menu/b.txt", "  1: deux cafés"],
  ]);
});

test.skipIf(process.getuid() === 0)("a file that cannot be opened is not passed over in silence", async () => {
  chmodSync(box.write("web/locked.txt", "absent\n"), 0);
  expect((await body("code_search", { repo: "web", query: "absent" }))[0]).toContain("could not be opened");
});

test("fuzzy symbols are dropped beside an exact one, and capped otherwise", async () => {
  expect(await body("code_symbols", { query: "sent" })).toEqual([
    "1 definition (1 exact).",
    ...["sent.py", "  1 function sent: def sent()"],
  ]);
  const lines = await body("code_symbols", { query: "stcnt" });
  expect(lines[0]).toContain("20 definitions (20 fuzzy). Left out: 50 more fuzzy");
  expect(lines).toHaveLength(22);
});
