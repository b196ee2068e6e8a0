import type { Era, Fields } from "../../protocol/messages.js";
import { type Access, accessKey, withinProfile } from "./access.js";

/** Who sent a request, and from where. The HTTP layer builds it once, and every layer below takes it as it is. */
export interface RequestContext {
  readonly access: Access;
  readonly agent: Agent;
  readonly directory: AgentDirectory;
  readonly era: Era;
  /** What the client has declared, such as which questions it can answer. */
  readonly capabilities: Fields;
  /** By `awakeClock`. A call's deadline counts from here. */
  readonly arrivedAt: number;
  /** The memory that the request is taken to need. The messages of a batch share theirs equally. */
  readonly bytes: number;
}

/** One client window. */
export interface Agent {
  /** Equal for two requests only if they come from one agent. Undefined when a request shows no identity. */
  readonly id: string | undefined;
  /** What the client calls itself. Any client can claim any name, so this grants nothing. */
  readonly clientName: string;
  /** The window's process, if it is one of Claude Code with the identity that `connect` sets up. */
  readonly pid?: number;
}

/** Callers that show no identity count as one agent for each client name. Their checkouts keep them further apart. */
export function agentKeyOf({ agent, access }: RequestContext): string {
  return agent.id ?? withinProfile(access.profile, `client:${agent.clientName}`);
}

/** Tells requests apart as far as their URL, their identity, or else their client's name and their header allow. */
export function windowKeyOf({ access, agent, directory }: RequestContext): string {
  return `${accessKey(access)}\n${agent.id ?? `${agent.clientName}\n${directory.source === "header" ? directory.paths : ""}`}`;
}

const SHOWN_AGENT_ID_LENGTH = 6;

/** The start of an agent's id, which stands for it in `status` and the log. */
export function shownAgentId(id: string | null | undefined): string | undefined {
  return id?.slice(0, SHOWN_AGENT_ID_LENGTH);
}

/** Where the agent works. A client may report several folders, or none. All paths are absolute. */
export type AgentDirectory =
  | { readonly source: "header" | "client"; readonly paths: readonly string[] }
  /** The client has roots, but has not said which. Asking costs a round trip, so only a call that needs them asks. */
  | { readonly source: "roots"; ask(): Promise<readonly string[]> };

/** Stands for the folder of a client that has one, but fails to name it or has it on another machine. It never exists. */
export const ELSEWHERE = "/dev/null/elsewhere";

export const UNKNOWN_DIRECTORY: AgentDirectory = { source: "client", paths: [] };

export function isUnknown(directory: AgentDirectory): boolean {
  return directory.source === "client" && directory.paths.length === 0;
}

export async function pathsOf(directory: AgentDirectory): Promise<readonly string[]> {
  return directory.source === "roots" ? directory.ask() : directory.paths;
}

/** A 2026 client can be asked for its roots only by ending its request. It then sends the request again with them. */
export class RootsRequired extends Error {}

/** For `catch` on a step that may fail without harm, but must still be able to ask for roots. */
export function ignoreUnlessRootsRequired(error: unknown): undefined {
  if (error instanceof RootsRequired) throw error;
  return undefined;
}
