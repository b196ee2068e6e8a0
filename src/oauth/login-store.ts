import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import type { LoginNeed, LoginRef } from "../protocol/logins.js";
import type { ProviderMetadata } from "../protocol/oauth-metadata.js";
import { reserveRoom } from "../state/in-place.js";
import { ensureStateDir, StateFile } from "../state/state-files.js";
import { withStateLock } from "../state/state-lock.js";
import { codeOf, Failure, isDiskFull, messageOf } from "../util/failure.js";

const FORMAT = 1;
/** A refresh spends the stored token, so its successor must fit on a full disk. Servers take half this for all headers. */
const SPARE_BYTES = 32 * 1024;
/** A successor is about as long as the token that it replaces. */
const LEAST_SPARE_BYTES = 1024;

export interface Tokens {
  accessToken: string;
  refreshToken?: string;
  /** Milliseconds since the epoch. Both are absent when the provider named no lifetime. */
  refreshAt?: number;
  expiresAt?: number;
}

/** What one run of `repomux login` obtained. A refresh needs nothing else, so it never repeats discovery. */
export interface Grant {
  /** Stays the same through refreshes, and tells this grant from a later login's. */
  id: string;
  provider: ProviderMetadata;
  /** Without the secret of a pre-registered client, which stays in the config. */
  client: OAuthClientInformationMixed;
  /** Absent when none was sent. */
  resource?: string;
  /** The granted scopes, separated by spaces. */
  scope?: string;
  tokens: Tokens;
}

export interface LoginRecord {
  /** The entry's name, by which `logout` finds a login whose entry has since been edited or removed. */
  server: string;
  grant?: Grant;
  /** The provider of the last login and the scopes that it asked for. They outlast a revoked grant. */
  previous?: { issuer: string; address?: string; scopes: string[] };
  /** Scopes that calls were refused for. */
  stepUpScopes?: string[];
  /** Set from a refusal or a logout until the next login or answered call. */
  need?: LoginNeed;
}

/** One file for each login. The master and the commands both write them. */
export class LoginStore {
  readonly folder: string;

  constructor(private readonly stateDir: string) {
    this.folder = join(stateDir, "logins");
  }

  ids(): string[] {
    const files = existsSync(this.folder) ? readdirSync(this.folder) : [];
    return files.filter((file) => file.endsWith(".json")).map((file) => basename(file, ".json"));
  }

  /** A damaged file reads as no login. One of a newer format throws. */
  read(id: string): LoginRecord | undefined {
    const record = this.file(id).read();
    const { tokens, client, provider } = record?.grant ?? {};
    const isDamaged = record?.grant && !(typeof tokens?.accessToken === "string" && client && provider);
    return isDamaged ? undefined : record;
  }

  /**
   * Replaces a record with what `change` makes of it, with no other process writing in between.
   * Undefined removes it. Returns the record as it was before.
   */
  update(id: string, change: (record?: LoginRecord) => LoginRecord | undefined): Promise<LoginRecord | undefined> {
    ensureStateDir(this.stateDir);
    const apply = () => {
      const file = this.file(id);
      const before = this.read(id);
      const after = change(before);
      if (after === before) return before;
      if (!after) file.remove();
      // Tokens that are still good are not put at risk for a note beside them.
      else if (isDeepStrictEqual(after.grant, before?.grant)) file.write(after);
      else file.writeOrOverwrite(after);
      return before;
    };
    return withStateLock(this.stateDir, "logins", apply).catch((error) => {
      // A refreshed token must not be lost because the lock's empty file cannot be made.
      if (!isDiskFull(error) && codeOf(error) !== "EACCES") throw error;
      return apply();
    });
  }

  /** Throws if a refreshed token could not be stored. */
  ensureRoom(id: string): void {
    try {
      reserveRoom(this.file(id).path, LEAST_SPARE_BYTES);
    } catch (error) {
      let fix = isDiskFull(error) ? "Free some space on that disk" : "Make that folder and its files writable";
      if (codeOf(error) === "EFBIG") fix = "Raise the gateway's file size limit (ulimit -f)";
      throw new Failure(`a new token could not be stored in ${this.folder} (${messageOf(error)}). ${fix}`);
    }
  }

  /** Gives the full spare room to each login that was stored without it, before the disk fills. */
  topUpRoom(): void {
    for (const id of this.ids()) {
      const { path } = this.file(id);
      if (statSync(path).size < SPARE_BYTES && this.read(id)?.grant) reserveRoom(path, SPARE_BYTES);
    }
  }

  private file(id: string): StateFile<LoginRecord> {
    return new StateFile(join(this.folder, `${id}.json`), FORMAT, { spareBytes: SPARE_BYTES });
  }
}

/** URL libraries add a slash to a bare origin. */
export function isAddressOf(issuer: string | undefined, address: string): boolean {
  return issuer !== undefined && (address === issuer || address === `${issuer}/`);
}

/** A record as an entry may use it: without a grant from an issuer that the entry does not trust. */
export function asTrusted(record: LoginRecord | undefined, { issuer }: Pick<LoginRef, "issuer">) {
  if (!record?.grant) return record;
  if (issuer ? isAddressOf(record.grant.provider.issuer, issuer) : !record.previous?.address) return record;
  const reason = 'needs a new login, since "oauth.issuer" does not name the issuer of the last one';
  return { ...record, grant: undefined, need: { reason } };
}

/** Many providers keep one grant for a user and a client, and revoke all of its tokens at once (RFC 7009, section 1). */
export function canRevokeAlone(grant: Grant, current: Grant | undefined): boolean {
  return grant.client.client_id !== current?.client.client_id;
}

export function secretsOf({ tokens, client }: Grant): string[] {
  return [tokens.accessToken, tokens.refreshToken, client.client_secret].filter((secret) => secret !== undefined);
}

/** Joins lists of scopes and texts of space-separated ones. */
export function scopeUnion(...scopes: (string | string[] | undefined)[]): string[] {
  return [...new Set(scopes.flat().flatMap((scope) => scope?.split(/\s+/) ?? []))].filter(Boolean);
}
