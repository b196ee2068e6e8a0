// What master and worker say to each other. The link, on the worker's port, carries the calls and all that bears on
// them, in one order. IPC carries only what concerns the process, which must get through however full the link is.

import type { ForgeType } from "../builtins/forge-kinds.js";
import type { LogLevel } from "../logging/log-format.js";
import type { Group } from "../supervision/process-group.js";
import type { LastError, SupervisedState } from "../supervision/supervised.js";
import { stringifyExact } from "../util/exact-json.js";
import type { ErrorTag } from "./error-codes.js";
import type { InstanceOwner } from "./instance-key.js";
import type { SecretMessageFromWorker, SecretMessageToWorker } from "./launch-variables.js";
import type { LoginMessageFromWorker, LoginMessageToWorker } from "./logins.js";
import type { Fields, Notification, RpcError } from "./messages.js";
import type { OfferReport } from "./offer.js";
import type { ServerSpec } from "./server-spec.js";
import type { WorkerRequest } from "./worker-request.js";

export interface GitHubSettings {
  repo?: string;
  apiUrl?: string;
  token?: string;
  /** The worker's token variables that come from secret commands, which run only once a forge tool is called. */
  lateEnv?: Record<string, string>;
  /** Set when one of the three names an unset variable. */
  problem?: string;
}

/** An entry of `forges`. */
export interface ForgeSettings {
  type: ForgeType;
  /** Without a slash at its end. */
  url: string;
  token?: string;
  /** Set when the entry names an unset variable, or its `url` is unusable. */
  problem?: string;
}

/** What says which forge a repository is on, and with which token. */
export interface ForgeConfig {
  github: GitHubSettings;
  /** By the host in a remote's URL, in lower case. */
  forges: Record<string, ForgeSettings>;
}

/** What a running worker can take on without being replaced. */
export interface WorkerSettings {
  /** Absent in the worker for shared servers. */
  repo?: ForgeConfig & { name: string; path: string; secretsFile: string; isDiscovered?: boolean };
  servers: ServerSpec[];
  /** Each is named for its language. Absent in the worker for shared servers. */
  languageServers?: ServerSpec[];
  /** Seconds. */
  timeouts: { drain: number; stalledWrite: number };
}

export interface ServerStatus {
  id: string;
  name: string;
  cwd: string | null;
  owner?: InstanceOwner;
  /** A copy of a per-agent server that belongs to nobody, and runs only to be listed. */
  isProbe?: boolean;
  state: SupervisedState | "invalid";
  pid: number | null;
  restarts: number;
  error: string | null;
  lastError: LastError | null;
  /** ISO time at which its cooldown ends. */
  retryAt: string | null;
}

export type IpcToWorker =
  | { type: "start"; linkVersion: number; secret: string; port: number; stateDir: string; settings: WorkerSettings }
  | { type: "ping" }
  | { type: "stop"; cause: string };

export type IpcFromWorker =
  | { type: "listening"; port: number }
  | { type: "port-taken"; port: number }
  | { type: "pong"; rss: number }
  | { type: "log"; level: LogLevel; server?: string; message: string }
  | { type: "group-started"; group: Group }
  | { type: "group-ended"; pid: number };

/** Sent like a call, and answered once the worker has taken it on. It applies to every call after it. */
export type WorkerOrder =
  | LoginMessageToWorker
  | SecretMessageToWorker
  /** Sent on a reload, which also ends cooldowns. */
  | { type: "configure"; settings: WorkerSettings; env: Record<string, string> }
  /** Gives up its port and goes on serving on this one, or with 0 on any. The answer has the `port`. */
  | { type: "move-port"; port: number }
  /** Nobody will answer the question that this state belongs to. */
  | { type: "abandon"; requestState: string }
  | { type: "drain" };

/** The master has acted on an event before it sees any answer that the worker gave after it. */
export type WorkerEvent =
  | LoginMessageFromWorker
  | SecretMessageFromWorker
  | { type: "servers"; servers: ServerStatus[] }
  | { type: "language-servers"; servers: ServerStatus[] }
  | ({ type: "offer" } & OfferReport)
  /** Something that a hosted server sent was dropped or refused. */
  | { type: "server-warning"; server: string; message: string }
  /** A change to resources, or the end of a visit to a page. It belongs to no running call. */
  | { type: "notification"; server: string; checkout?: string; owner?: InstanceOwner; notification: Notification };

/**
 * The link has a connection for each direction. The kernel resets a dead process's connection that has unread data,
 * which can lose what that process last wrote. So the worker writes only where the master never does.
 */
export type LinkDirection = "requests" | "answers";

/** The first line on a connection. */
export function greeting(secret: string, direction: LinkDirection): string {
  return `${secret} ${direction}\n`;
}

/** A frame is one line of JSON. Each request's id is higher than the one before. */
export type MasterFrame = { id: number; request: WorkerRequest | WorkerOrder } | { cancel: number };

/** A call gets notifications, and then one of the frames after them. After `hasBulk`, the next line is `Reply.bulk`. */
export type WorkerFrame =
  /** A receipt for every request up to this id. */
  | { received: number }
  | { event: WorkerEvent }
  | { id: number; notification: Notification }
  /** The call starts in this run of its server, which holds its agent's state from now on. */
  | { id: number; run: string }
  | { id: number; result: Fields; hasBulk?: true; links?: string[] }
  | { id: number; error: RpcError }
  | { id: number; failure: string; tag: ErrorTag };

export function toLine(frame: MasterFrame | WorkerFrame): string {
  return `${stringifyExact(frame)}\n`;
}
