import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { readEnvFile } from "../../src/config/launch/env-file.js";
import { namesInEnvFiles } from "../../src/config/variables/mentioned-names.js";
import { sharedSandbox } from "../support/sandbox.js";

const box = sharedSandbox();
const read = (content) => readEnvFile(box.write(".env", content), { HOME: "/home/u" });

test.each([
  ["V=plain # a comment", "plain"],
  ["export V = spaced value ", "spaced value"],
  ["\uFEFF# Windows\r\n\r\nV=a\r\n", "a"],
  [Buffer.from("\uFEFFV=é\r\n", "utf16le"), "é"],
  ["V=first\nV=second", "second"],
  ["V=", ""],
  ["V= # nothing", ""],
  ["V=1\nexport V", "1"],
  ['V="pass#word"', "pass#word"],
  ['V="one\ntwo\\nthree"', "one\ntwo\nthree"],
  ['V={"a": 1}', '{"a": 1}'],
  ["PORT=5433\nV=postgres://localhost:${PORT}/$PORT", "postgres://localhost:5433/5433"],
  ["V=$HOME/db", "/home/u/db"],
  ["V=a\nV=${V}b", "ab"],
  ["V=${UNSET:-fallback}${UNSET:-}", "fallback"],
  ["V='pa$word ${HOME}'", "pa$word ${HOME}"],
  ["V=pa\\$word", "pa$word"],
  ["V=costs 5$ or $5", "costs 5$ or $5"],
  ["P='x$P$&$$'\nV=u:${P}@h", "u:x$P$&$$@h"],
  ["V=${UNSET:-$&}", "$&"],
])("%j gives %j", (content, value) => {
  expect(read(content).V).toBe(value);
});

test("the names in a configured file are found in any encoding that its values are read in", async () => {
  const repo = box.repo("api");
  box.write("api/.env", Buffer.from("\uFEFFDB_PASSWORD=a\r\n", "utf16le"));
  expect(await namesInEnvFiles(repo, [".env"])).toEqual(["DB_PASSWORD"]);
});

test.each([
  [".envrc", "source scripts/env.sh"],
  [".envrc", '[ -d scripts ] && . "$PWD/scripts/env.sh"'],
  [".envrc", "source_env_if_exists ./scripts"],
  [".envrc", "dotenv scripts/ports"],
  ["mise.toml", '[env]\n_.file = ["scripts/ports"]'],
])("the names in a file that %s loads by %j are found", async (file, text) => {
  const name = `loading-${text.replace(/\W/g, "")}`;
  const repo = box.repo(name, {
    [file]: text,
    "scripts/env.sh": "source .envrc\nsource scripts/ports",
    "scripts/.envrc": "dotenv ports",
    "scripts/ports": "DEV_PORT=3001",
    "scripts/unused": "OTHER=1",
  });
  const names = await namesInEnvFiles(repo, []);
  expect([names.includes("DEV_PORT"), names.includes("OTHER")]).toEqual([true, false]);
});

test("a command in a value is never run", () => {
  const touch = `touch ${box.path("ran")}`;
  expect(read(`V=$(${touch})\nW="\`${touch}\`"`)).toEqual({ V: `$(${touch})`, W: `\`${touch}\`` });
  expect(existsSync(box.path("ran"))).toBe(false);
});

test.each([
  ["V=hunter2#word", "V is refused"],
  ["V=#hunter2", "V is refused"],
  ["V=hunter2;export W=b", "V is refused"],
  ['V="say \\"hunter2\\""', "V is refused"],
  ["V=hunter2$word", "V refers to a variable that is not set"],
  ['V="hunter2${OTHER}"', "V refers to a variable that is not set"],
  ["V=hunter2${HOME:?needed}", "only a shell can expand"],
  ['V="hunter2', "expected NAME=value"],
  ["V=“hunter2”", "expected NAME=value"],
  ["V : hunter2", "expected NAME=value"],
  ["source hunter2", "expected NAME=value"],
])("%j is refused by its line, without its value", (line, problem) => {
  const refusal = () => read(`A=1\n${line}\n`);
  expect(refusal).toThrow(problem);
  expect(refusal).toThrow(/\.env:2: (?!.*hunter2)/);
});
