// What a worker is told of a server that it is to run.
import { isDeepStrictEqual } from "node:util";
import type { LaunchVariables } from "./launch-variables.js";
import type { LoginRef } from "./logins.js";

/** Stands for `${repo.path}` until the worker knows the checkout. No real argument can hold it. */
export const CHECKOUT_PLACEHOLDER = "\0";

export interface StdioLaunch {
  type: "stdio";
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  /** The folder is the server's own, and is made if it is missing. */
  ownsCwd?: boolean;
  /** A likely cause, to add to the error if the server ends before it has answered. */
  ifStartFails?: string;
}

/** Why a server cannot be started. Calls fail with `code`, or else with `server_disabled`. */
export interface InvalidLaunch {
  type: "invalid";
  problem: string;
  code?: "not_trusted";
}

export interface RemoteLaunch {
  type: "http" | "sse" | "http-or-sse";
  url: string;
  headers: Record<string, string>;
  /** The proxy and the authorities that its entry sets. */
  env: Record<string, string>;
}

export type Launch = StdioLaunch | RemoteLaunch;

export interface ServerSpec {
  /** Unique within a worker: the name, or `repo/name` for one repository's server in the shared worker. */
  id: string;
  name: string;
  /** Who shares an instance. "agent" is an entry without a `scope`. */
  scope: "agent" | "session" | "checkout" | "shared";
  /** It runs in the worker for shared servers, wherever its caller works. */
  isGlobal: boolean;
  /** The gateway's own files. A checkout that holds one cannot be the server's default directory. */
  privatePaths: string[];
  /** The most instances that agents have of their own, in the whole gateway. */
  maxInstances: number;
  /** False for a server that is given no roots, neither its checkout nor the client's. */
  hasRoots: boolean;
  /** A digest of the unexpanded definition, and the server's key in the catalog. */
  hash: string;
  /** What to start, or why nothing can be. */
  launch: Launch | InvalidLaunch;
  /** What the worker fills into `launch`. */
  variables: LaunchVariables;
  /** Absent for a server that never logs in. */
  login?: LoginRef;
  /** The revision to speak. Without one, it is found out. */
  protocol?: string;
  concurrency?: number;
  /** Seconds. `firstStart` is for a definition that has never run. */
  timeouts: { firstStart: number; start: number; call: number; idle: number };
}

export function isPerAgent({ scope }: Pick<ServerSpec, "scope">): boolean {
  return scope === "agent" || scope === "session";
}

/** Whether a running instance can go on under its new entry. */
export function runsTheSame(before: ServerSpec, after: ServerSpec): boolean {
  const keys = ["launch", "login", "hash", "concurrency", "hasRoots", "scope"] as const;
  return keys.every((key) => isDeepStrictEqual(before[key], after[key]));
}
