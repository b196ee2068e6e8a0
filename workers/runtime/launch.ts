// Starting a server in a checkout.
import { statSync } from "node:fs";
import { CHECKOUT_PLACEHOLDER, type Launch } from "../../src/protocol/worker-link.js";

/** Fills in `${repo.path}`. */
export function launchIn(checkout: string | undefined, launch: Launch): Launch {
  const path = checkout ?? "";
  const fill = (text: string, value = path) => text.split(CHECKOUT_PLACEHOLDER).join(value);
  const fillValues = (record: Record<string, string>) =>
    Object.fromEntries(Object.entries(record).map(([name, value]) => [name, fill(value)]));
  if (launch.type !== "stdio") {
    const encodedPath = path.split("/").map(encodeURIComponent).join("/");
    return { ...launch, url: fill(launch.url, encodedPath), headers: fillValues(launch.headers) };
  }
  const { command, args, env, cwd } = launch;
  return {
    ...launch,
    command: fill(command),
    args: args.map((arg) => fill(arg)),
    env: fillValues(env),
    cwd: fill(cwd),
  };
}

/** Tells a checkout's folder from a later one at the same path. Undefined if there is none. */
export function inodeOf(path: string): number | undefined {
  try {
    return statSync(path).ino;
  } catch {
    return undefined;
  }
}
