import { digest } from "../../util/crypto.js";

/** Cursor drops a tool when its name and the server's reach 60 characters. */
const MAX_NAME_LENGTH = 48;
const DIGEST_LENGTH = 6;

/** `<prefix>__<name>`, in the characters that every client takes. A name that is cut ends in a digest of the whole. */
export function listedName(prefix: string, name: string): string {
  const whole = prefix ? `${prefix}__${name}` : name;
  const plain = plainName(whole);
  if (plain.length <= MAX_NAME_LENGTH) return plain;
  return `${plain.slice(0, MAX_NAME_LENGTH - DIGEST_LENGTH - 1)}_${digest(whole, DIGEST_LENGTH)}`;
}

/** Clients also put `_` for what a model's tool name cannot hold, so their rules know a tool by this name. */
export function plainName(name: string): string {
  return name.replace(/[^A-Za-z0-9_-]/g, "_");
}

/** The names besides the listed one by which a `deny` pattern knows a tool: its own, and those in Claude Code's rules. */
export function deniableNames(pattern: string, listed: string, own: string, server = ""): string[] {
  if (!pattern.startsWith("mcp__")) return [own, plainName(own)];
  return [own, ...[server, `${server}__${own}`, listed, `repomux__${listed}`].map((name) => `mcp__${plainName(name)}`)];
}
