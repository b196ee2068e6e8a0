import { LRUCache } from "lru-cache";
import type { Logger } from "../../logging/log.js";
import { type StateFile, stateFile } from "../../state/state-files.js";
import { Coalescer } from "../../util/coalescer.js";
import { digest } from "../../util/crypto.js";
import { type RequestContext, windowKeyOf } from "../context/request-context.js";
import type { Target } from "../fleet/target.js";

/** Where a call ran. It is routed again on each use, since a reload may have removed the server or the checkout. */
export interface Origin {
  /** Absent in the worker for shared servers. */
  repo?: string;
  checkout?: string;
  serverId: string;
}

/** The calls that gave one link, since the agent last read it. */
interface Mentions {
  origins: Origin[];
  isUsed: boolean;
}

const MAX_LINKS = 20_000;
const MAX_SAVED_LINKS = 2000;
const MAX_AGENTS = 1024;
const MAX_APPS_PER_AGENT = 32;

/**
 * Where each agent's links and apps came from. A read of a link, and an app's call to its own server,
 * name no repository, and belong where the call ran that gave the link or opened the app.
 */
export class Origins {
  private readonly links = new LRUCache<string, Mentions>({ max: MAX_LINKS });
  /** By a digest of the window. No client says that it has closed a page, so each may still be open. */
  private readonly apps = new LRUCache<string, Origin[]>({ max: MAX_AGENTS });

  private readonly saves = new Coalescer();
  /** A link whose origin was forgotten would be read from any server that lists its URI. The keys are digests. */
  private readonly file: StateFile<{ links: [string, Mentions][]; apps?: [string, Origin[]][] }>;

  constructor(
    stateDir: string,
    private readonly log: Logger,
  ) {
    this.file = stateFile(stateDir, "links.json", { fsync: false });
    const { links = [], apps = [] } = this.file.read() ?? {};
    for (const [key, mentions] of links) this.links.set(key, { ...mentions, isUsed: true });
    for (const [key, origins] of apps) this.apps.set(key, origins);
  }

  addLinks(context: RequestContext, target: Target, uris: string[]): void {
    if (uris.length === 0) return;
    for (const key of uris.map((uri) => linkKey(context, uri)))
      this.links.set(key, mention(this.links.get(key), target));
    this.saves.schedule("links", () => this.save());
  }

  addApp(context: RequestContext, target: Target, pageUri: string): void {
    const origins = withOriginOf(target, this.appsOf(context));
    this.apps.set(digest(windowKeyOf(context), 32), origins.slice(-MAX_APPS_PER_AGENT));
    this.addLinks(context, target, [pageUri]);
  }

  /** Where a link that is being read came from. With several, nobody can tell which is meant. */
  useLink(context: RequestContext, uri: string): Origin[] {
    const mentions = this.links.get(linkKey(context, uri));
    if (mentions) mentions.isUsed = true;
    return mentions?.origins ?? [];
  }

  /** Where the agent has opened apps. */
  appsOf(context: RequestContext): Origin[] {
    return this.apps.get(digest(windowKeyOf(context), 32)) ?? [];
  }

  private save(): void {
    const links = [...this.links.entries()].slice(0, MAX_SAVED_LINKS).reverse();
    this.file.writeOrWarn({ links, apps: [...this.apps.entries()].reverse() }, this.log);
  }
}

function mention(earlier: Mentions | undefined, target: Target): Mentions {
  const unused = earlier && !earlier.isUsed ? earlier.origins : [];
  return { origins: withOriginOf(target, unused).slice(-2), isUsed: false };
}

/** The target's origin comes last, and only once. */
function withOriginOf({ slot, checkout, server }: Target, origins: Origin[]): Origin[] {
  const origin = { repo: slot.repo, checkout: server?.isGlobal ? undefined : checkout, serverId: server?.id ?? "" };
  const isSame = (other: Origin) =>
    other.repo === origin.repo && other.checkout === origin.checkout && other.serverId === origin.serverId;
  return [...origins.filter((other) => !isSame(other)), origin];
}

export function describeOrigins(origins: Origin[]): string {
  return origins.map(({ serverId, checkout }) => `"${serverId}"${checkout ? ` in ${checkout}` : ""}`).join(" and ");
}

function linkKey(context: RequestContext, uri: string): string {
  return digest(windowKeyOf(context) + uri, 32);
}
