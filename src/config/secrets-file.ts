import { dirname } from "node:path";
import dotenv from "dotenv";
import { resolveUserPath } from "../state/locations.js";
import { UsageFailure } from "../util/failure.js";
import { readTextFile } from "../util/text-file.js";
import { isBaseVariable } from "./environment.js";
import { type JsonSource, NUL_HINT } from "./source.js";
import { expand, type Variables } from "./variables.js";

export interface Secrets {
  file: string;
  values: Record<string, string>;
  /** The environment, overridden by the file's values. */
  variables: Variables;
  /** Why a line was refused, by the name of its variable. That variable has no value. */
  refusals: Map<string, string>;
}

const QUOTED_VALUE = /'(?:\\'|[^'])*'|"(?:\\"|[^"])*"|`(?:\\`|[^`])*`/.source;
const DOTENV_LINE = new RegExp(
  `[ \\t]*(?:(?:export[ \\t]+)?(?<name>[\\w.-]+)[ \\t]*(?:=|: )[ \\t]*(?<value>(?:${QUOTED_VALUE})[^\\n]*|[^\\s'"\`“”‘’][^\\n]*)?|#.*)?(?:\\n|$)`,
  "y",
);

/**
 * The values that dotenv and a shell read alike, each up to an optional comment. A `$` that starts no name passes,
 * since no one means a process id, and so does a value that a shell cannot assign at all, such as `two words`.
 */
const UNAMBIGUOUS_VALUE = new RegExp(
  `^(${[
    /'[^']*'/,
    /"([^"$`\\]|\$(?![\w{(])|\\[^"$`\\nr\n])*"/,
    /(?!~)([^\s'"`\\$#;<>]|\$(?![\w{(])|[ \t]+(?![\s#]|\w+=|$))+/,
  ]
    .map(({ source }) => source)
    .join("|")})([ \\t]+(#.*)?)?$`,
);
const HOW_TO_WRITE =
  "Put the value in single quotes, where every character stands for itself and a line break is a real one. " +
  "Write out the value of any other variable. Keep a value that has a single quote in a file, and use {file:PATH}";

export interface SecretsOptions {
  /** The environment to use instead of this process's. */
  environment?: NodeJS.ProcessEnv;
  /** Skips the lines of a damaged secrets file that cannot be read, instead of throwing. */
  salvage?: boolean;
}

/** Where a config keeps its secrets: `envFile`, else `env` beside it. */
export function secretsFileOf(configFile: string, source?: JsonSource, environment = process.env): string {
  const named = source?.nodeAt(["envFile"])?.value;
  const path = typeof named === "string" && named ? expand(named, mergeVariables(environment, {})).text : "env";
  return resolveUserPath(path, dirname(configFile));
}

export function readSecrets(configFile: string, source?: JsonSource, options: SecretsOptions = {}): Secrets {
  const { environment = process.env, salvage = false } = options;
  const file = secretsFileOf(configFile, source, environment);
  let text = "";
  let refusals = new Map<string, string>();
  try {
    const saved = readTextFile(file);
    if (!saved && source?.nodeAt(["envFile"])?.type === "string") {
      throw new UsageFailure(source.describe(["envFile"], `${file} does not exist. Create it, or remove this key.`));
    }
    text = (saved?.text ?? "").replace(/\r\n?/g, "\n");
    refusals = checkSyntax(file, text);
  } catch (error) {
    if (!salvage) throw error;
  }
  const values = dotenv.parse(text.replaceAll("\0", ""));
  for (const name of refusals.keys()) delete values[name];
  // The environment's value would stand in unnoticed, but no process can do without those of the base set.
  const inherited = Object.entries(environment).filter(([name]) => !refusals.has(name) || isBaseVariable(name));
  return { file, values, variables: mergeVariables(Object.fromEntries(inherited), values), refusals };
}

/** Why a text cannot be used, if it names a variable whose line was refused. */
export function refusalFor({ refusals }: Pick<Secrets, "refusals">, text: string): string | undefined {
  if (refusals.size === 0) return undefined;
  const names = text.match(/(?<=\$\{?|\benv:)\w[\w.-]*|(?<=^|=)\w+$/g) ?? [];
  return names.map((name) => refusals.get(name)).find(Boolean);
}

function mergeVariables(environment: NodeJS.ProcessEnv, values: Record<string, string>): Variables {
  const entries = Object.entries({ ...environment, ...values });
  return new Map(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/**
 * Throws for a line that dotenv would skip silently, which would turn a typo into a missing token.
 * Returns the lines that dotenv and a shell would read differently, where only the user knows which was meant.
 */
function checkSyntax(file: string, text: string): Secrets["refusals"] {
  const refusals = new Map<string, string>();
  const at = (offset: number) => `${file}:${text.slice(0, offset).split("\n").length}`;
  if (text.includes("\0")) throw new UsageFailure(`${at(text.indexOf("\0"))}: ${NUL_HINT}`);
  for (let offset = 0; offset < text.length; offset = DOTENV_LINE.lastIndex) {
    DOTENV_LINE.lastIndex = offset;
    // The line itself is never quoted in a message: it may be a secret.
    const line = DOTENV_LINE.exec(text);
    if (!line) throw new UsageFailure(`${at(offset)}: expected NAME=value, with straight quotes that are closed.`);
    const { name, value = "" } = line.groups ?? {};
    if (name === undefined) continue;
    const isEmpty = value === "" || /^[^=]*=[ \t]+#/.test(line[0]);
    if (isEmpty || UNAMBIGUOUS_VALUE.test(value)) {
      refusals.delete(name);
      continue;
    }
    const refusal = `${at(offset)}: ${name} is refused, since dotenv and a shell would read it differently. ${HOW_TO_WRITE}`;
    // Without its own token or key the gateway would fall back on generated ones, and lock its clients out.
    if (name.startsWith("REPOMUX_")) throw new UsageFailure(`${refusal}.`);
    refusals.set(name, refusal);
  }
  return refusals;
}
