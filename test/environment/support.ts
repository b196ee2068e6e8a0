import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { lateNamesIn, lateReference, withGatewayValues } from "../../src/protocol/launch-variables.js";
import { textOf } from "../support/clients.js";

/** A repository with one linked worktree. */
export function twoCheckouts(box, files = {}) {
  const main = box.repo("shop", { ".gitignore": ".env*\n!.envrc\n.venv\ndist\n*.db\n", ...files });
  const worktree = box.path("shop-fix");
  box.git(main, "worktree", "add", worktree);
  return { main, worktree };
}

let agents = 0;

/** A new agent, and so a new instance of each server. */
export async function agentIn(gateway, cwd) {
  const client = await gateway.connect("modern", { cwd, agent: `agent-${++agents}` });
  return {
    ...client,
    /** What the probe server of that name was started with. */
    whoami: async (server = "db") => JSON.parse(await client.text(`${server}__whoami`)),
    /** The code, `ran` and text of a call that must fail. */
    async refusal(tool = "db__whoami", args = {}) {
      const result = await client.call(tool, args);
      return { ...result._meta?.["repomux/error"], text: textOf(result) };
    },
  };
}

/** The text of every file under a folder. */
export function everythingIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");
}

/** A loaded server's launch where no checkout sets a variable, with the `problem` of one that the gateway lacks. */
export function launchOf({ launch, variables: { references } }) {
  let problem = launch.problem;
  const fill = (_key, value) => {
    if (typeof value !== "string") return value;
    const isRequired = (name) => value.includes(lateReference(name));
    problem ??= lateNamesIn(value)
      .filter(isRequired)
      .map((name) => references[name].problem)
      .find(Boolean);
    return withGatewayValues(value, references);
  };
  return { ...JSON.parse(JSON.stringify(launch), fill), problem };
}
