// What master and worker say to each other about OAuth logins. A worker never sees a refresh token.

/** Which login a remote server uses. An entry that sends its own "Authorization" header has none. */
export interface LoginRef {
  /** Derived from the server's name, URL and client, so a token never follows an entry to another address. */
  id: string;
  /** The entry's `oauth.issuer`. */
  issuer?: string;
  /** What the user runs to log in. */
  command: string;
  /** The entry has an `oauth` key, so a 401 calls for a login whatever the server publishes. */
  isConfigured: boolean;
}

/** Why a server needs a login, and what its WWW-Authenticate header asked for. */
export interface LoginNeed {
  /** Reads as "it <reason>". */
  reason: string;
  /** The scopes for a new login, separated by spaces. */
  scope?: string;
  /** The login works, but lacks `scope`. */
  isStepUp?: boolean;
  resourceMetadataUrl?: string;
}

export type TokenAnswer =
  /** `isRefreshed` is set when the provider issued the token after it was asked for. */
  | { kind: "token"; accessToken: string; useForMs?: number; isRefreshed: boolean }
  /** `reason` is set when the user had logged in before. */
  | { kind: "none"; reason?: string }
  /** The login is kept, but its provider cannot refresh it now. */
  | { kind: "unavailable"; reason: string };

export type LoginMessageToWorker =
  | { type: "token"; requestId: number; answer: TokenAnswer }
  /** The user has logged in or out. */
  | { type: "login-changed"; login: string };

export type LoginMessageFromWorker =
  /** `refusedToken` got a 401, so it is to be refreshed unless that has happened already. */
  | { type: "token-request"; requestId: number; login: string; refusedToken?: string }
  /** Without a `need`, the server has answered. `token` is what the worker last sent it. */
  | { type: "login-outcome"; login: string; need?: LoginNeed; token?: string };

/** Reads as "it <text>". */
export function describeLoginNeed(reason: string, command: string): string {
  return `${reason}. Run "${command}".`;
}
