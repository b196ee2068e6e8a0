import { isAbsolute, resolve } from "node:path";
import { DiskNotAnswering } from "../../git/guarded-reads.js";
import { pathExists, worktreeRootsOf } from "../../git/repo-reads.js";
import { GatewayError } from "../../protocol/errors.js";
import { isText } from "../../protocol/messages.js";
import { expandHome } from "../../state/locations.js";
import { messageOf } from "../../util/failure.js";
import { merge } from "../../util/merge.js";
import type { RepoSet } from "../catalog/providers.js";
import { type Access, type AccessPolicy, accessKey, MAIN_PROFILE, pinnedTo } from "../context/access.js";
import { ELSEWHERE, isUnknown, pathsOf, type RequestContext } from "../context/request-context.js";
import type { Fleet } from "../fleet/fleet.js";
import type { Target } from "../fleet/target.js";
import type { WorkerSlot } from "../fleet/worker-slot.js";
import { CheckoutLocator, hasSeveralCheckouts, type Located } from "./checkout-locator.js";
import type { KnownWorktrees } from "./known-worktrees.js";
import {
  howToServe,
  MAX_QUOTED_LENGTH,
  pathIsGone,
  quotePath,
  repoRequired,
  severalCheckouts,
  unknownRepo,
  unservedDirectory,
} from "./routing-errors.js";

/** What a call's arguments say of where it is to run. */
export interface RouteArgument {
  /** `repo`, or `gateway_repo` for a tool with a `repo` of its own. */
  name: string;
  value: unknown;
  /** A built-in tool's `path` argument, which selects its checkout if it is absolute. */
  path?: unknown;
}

export function isGiven(value: unknown): boolean {
  return value !== undefined && value !== null && value !== "";
}

/** Finds the repository and checkout that a request means, or says that it cannot. It never guesses. */
export class CheckoutRouter {
  private readonly locator: CheckoutLocator;
  /** By `accessKey`, until the next reload. Most calls need it, and there may be a thousand repositories. */
  private readonly reachable = new Map<string, readonly WorkerSlot[]>();

  constructor(
    private readonly fleet: Fleet,
    private readonly policy: AccessPolicy,
    private readonly worktrees: KnownWorktrees,
  ) {
    this.locator = new CheckoutLocator(fleet, policy, worktrees);
  }

  forgetReachableSlots(): void {
    this.reachable.clear();
  }

  reachableSlots(access: Access): readonly WorkerSlot[] {
    const key = accessKey(access);
    const slots =
      this.reachable.get(key) ??
      this.policy.reachableRepos(access).flatMap(({ name }) => this.fleet.repos.get(name) ?? []);
    this.reachable.set(key, slots);
    return slots;
  }

  /** Goes by the arguments, else the agent's directory, else the only repository among `providers`. */
  async route(context: RequestContext, argument: RouteArgument, providers: RepoSet): Promise<Target> {
    if (isGiven(argument.value)) return this.byArgument(context, argument);
    const target =
      (await this.byFile(argument.path, context.access)) ?? (await this.byContext(context, providers, argument.name));
    if (target) return target;
    throw repoRequired(argument.name, this.offering(providers, context.access));
  }

  /** For a request that has no argument to go by. Only an agent whose directory is unknown gets the only repository. */
  async byContext(
    context: RequestContext,
    providers: RepoSet = this.fleet.repos,
    argumentName = "repo",
  ): Promise<Target | undefined> {
    const { access, directory } = context;
    const [reachable] = this.reachableSlots(access);
    if (!reachable) return undefined;
    if (access.endpoint.kind === "pinned") return this.withinRepository(reachable, context, argumentName);
    const inDirectory = !isUnknown(directory) && (await this.byDirectory(context, providers, argumentName));
    if (inDirectory) return inDirectory;
    const [unserved] = directory.source === "roots" ? await directory.ask() : directory.paths;
    const offering = this.offering(providers, access);
    if (unserved === ELSEWHERE) throw repoRequired(argumentName, offering);
    if (unserved)
      throw unservedDirectory(access.profile === MAIN_PROFILE ? unserved : undefined, argumentName, offering);
    return offering[0] && offering.length === 1 ? this.configuredCheckout(offering[0], argumentName) : undefined;
  }

  /** The served checkout that the agent works in. Undefined if there is none, and an error if there are several. */
  async byDirectory(context: RequestContext, providers: RepoSet, argumentName: string): Promise<Target | undefined> {
    const { access } = context;
    const paths = await pathsOf(context.directory);
    const located = await this.locator.locateAll(paths, access);
    if (paths.length > 1 && access.endpoint.kind === "all" && (await this.locator.hasUnservedProject(paths, access)))
      return undefined;
    const offering = located.filter(({ target }) => providers.has(target.slot.repo ?? ""));
    const target = await this.theOnly(offering.length > 0 ? offering : located, context, argumentName);
    return target?.isInferred ? merge(target, { followsRootsIn: accessKey(access) }) : target;
  }

  /** Every served repository that the agent has a folder open in. */
  async reposOfAgent({ directory, access }: RequestContext): Promise<string[]> {
    const located = await this.locator.locateAll(await pathsOf(directory), access);
    return located.flatMap(({ target }) => target.slot.repo ?? []);
  }

  /** An agent may say where it works only in a call, and by then git may have forgotten that worktree. */
  async noteWorktrees(access: Access): Promise<void> {
    // One at a time, so that a thousand repositories do not hold up the calls that are being routed.
    for (const { plan } of this.reachableSlots(access))
      if (plan.checkout) await this.worktrees.scan(plan.checkout.commonDir);
  }

  /** A folder that stands for where an agent works, whether or not it is served. Nothing may be run there. */
  async homeOf({ directory, access }: RequestContext): Promise<string | undefined> {
    const paths = await pathsOf(directory);
    const [located] = await this.locator.locateAll(paths, access).catch(() => []);
    const pinned = access.endpoint.kind === "pinned" ? this.fleet.repos.get(access.endpoint.repo) : undefined;
    return located?.target.checkout ?? paths[0] ?? pinned?.plan.checkout?.root;
  }

  /** The repository's own checkout, wherever the agent works. */
  async configuredCheckoutOf(repo: string | undefined): Promise<Target | undefined> {
    const slot = this.fleet.repos.get(repo ?? "");
    if (slot) await this.assertUsable(slot);
    return slot && { slot, checkout: slot.plan.checkout?.root };
  }

  /** Whether an argument is a path that lies outside every repository that the request reaches. */
  async isUnservedPath({ access, directory }: RequestContext, value: unknown): Promise<boolean> {
    if (!isText(value)) return false;
    const path = expandHome(value);
    if (!isAbsolute(path) && !path.startsWith(".")) return false;
    const paths = isAbsolute(path) ? [path] : (await pathsOf(directory)).map((base) => resolve(base, path));
    // A path that does not exist is more likely mistyped.
    const exists = (await Promise.all(paths.map(pathExists))).includes(true);
    return exists && (await this.locator.locateAll(paths, access)).length === 0;
  }

  private offering(providers: RepoSet, access: Access): WorkerSlot[] {
    return this.reachableSlots(access).filter(({ repo = "" }) => providers.has(repo));
  }

  private async byArgument(context: RequestContext, argument: RouteArgument): Promise<Target> {
    const { access } = context;
    const { name, value } = argument;
    if (!isText(value)) throw this.unknownRepo(`"${name}" must be text.`, name, access);
    const path = expandHome(value);
    if (isAbsolute(path)) return this.byAbsolutePath(path, name, access);
    const slot = this.policy.allowsRepo(access, value) ? this.fleet.repos.get(value) : undefined;
    if (!slot) return this.byRelativePath(value, name, context);
    return (await this.byFile(argument.path, pinnedTo(access, value))) ?? this.withinRepository(slot, context, name);
  }

  private async byAbsolutePath(path: string, argumentName: string, access: Access): Promise<Target> {
    const refuse = (problem: string) => this.unknownRepo(`${quotePath(path)} ${problem}.`, argumentName, access);
    const located = await this.locator.locate(path, access).catch((error) => {
      if (error instanceof DiskNotAnswering || error instanceof GatewayError) throw error;
      throw refuse(`cannot be resolved: ${messageOf(error).slice(0, MAX_QUOTED_LENGTH)}`);
    });
    if (!located) throw refuse(`is not inside a repository that this URL serves (${howToServe(path)})`);
    return this.ifPathExists(located);
  }

  private async byRelativePath(path: string, argumentName: string, context: RequestContext): Promise<Target> {
    const bases = await pathsOf(context.directory);
    const candidates = bases.map((base) => resolve(base, path));
    // A mistyped name is a relative path too, and must not fall back on the checkout around it.
    const exists = await Promise.all(candidates.map(pathExists));
    const existing = candidates.filter((_, index) => exists[index]);
    const target = await this.theOnly(await this.locator.locateAll(existing, context.access), context, argumentName);
    if (target) return target;
    const asPath = bases.length === 0 ? "an absolute path" : "a path from your working directory";
    const problem = `${quotePath(path)} is neither ${asPath} nor the name of a repository that this URL serves.`;
    throw this.unknownRepo(problem, argumentName, context.access);
  }

  /** The file need not exist: the history of a deleted one can still be asked for. */
  private async byFile(path: unknown, access: Access): Promise<Target | undefined> {
    if (typeof path !== "string" || !isAbsolute(path)) return undefined;
    const [located] = await this.locator.locateAll([path], access);
    if (located?.removedWorktree) return this.ifPathExists(located);
    if (located) await this.assertUsable(located.target.slot);
    return located?.target;
  }

  /** The agent's checkout if that belongs to the repository, else the configured one. */
  private async withinRepository(slot: WorkerSlot, context: RequestContext, argumentName: string): Promise<Target> {
    const { directory, access } = context;
    const canMatter =
      directory.source === "header" || (!isUnknown(directory) && (await this.locator.hasHadOtherCheckouts(slot)));
    const pinned = { ...context, access: pinnedTo(access, slot.repo ?? "") };
    try {
      const inDirectory = canMatter && (await this.byDirectory(pinned, this.fleet.repos, argumentName));
      if (inDirectory) return inDirectory;
    } catch (error) {
      // An agent whose own directory hangs can still reach a repository that has only one checkout.
      if (!(error instanceof DiskNotAnswering) || (await hasSeveralCheckouts(slot))) throw error;
    }
    return this.configuredCheckout(slot, argumentName);
  }

  private async theOnly(
    located: Located[],
    { directory }: RequestContext,
    argumentName: string,
  ): Promise<Target | undefined> {
    const [only, another] = located;
    if (another) {
      const open = located.map(({ target }) => `${target.slot.repo}: ${target.checkout}`);
      throw severalCheckouts("Your client has several checkouts open", argumentName, open);
    }
    if (!only) return undefined;
    return { ...(await this.ifPathExists(only)), isByDirectory: true, isInferred: directory.source !== "header" };
  }

  /** The path of a removed worktree leads to the main checkout, which is not the one that its agent means. */
  private async ifPathExists({ path, target, removedWorktree }: Located): Promise<Target> {
    await this.assertUsable(target.slot);
    if (!(await pathExists(path))) throw pathIsGone(path, "does not exist", target.checkout);
    if (removedWorktree) throw pathIsGone(removedWorktree, "was a worktree, and is one no longer", target.checkout);
    return target;
  }

  private async configuredCheckout(slot: WorkerSlot, argumentName: string): Promise<Target> {
    // The worktrees of a bare repository come and go, and with them its default.
    if (slot.plan.checkout?.bareRoot) await this.fleet.recheck([slot]);
    await this.assertUsable(slot);
    const { checkout } = slot.plan;
    if (checkout?.isArbitrary) {
      const problem = `Repository "${slot.repo}" is bare, and no worktree is on its default branch`;
      throw severalCheckouts(problem, argumentName, await worktreeRootsOf(checkout.commonDir));
    }
    return { slot, checkout: checkout?.root, isInferred: true };
  }

  /** Checks a disabled repository again first, since its problem may just have been fixed. */
  private async assertUsable(slot: WorkerSlot): Promise<void> {
    if (slot.plan.problem) await this.fleet.recheck([slot]);
    slot.assertEnabled();
  }

  private unknownRepo(problem: string, argumentName: string, access: Access): GatewayError {
    return unknownRepo(problem, argumentName, this.reachableSlots(access));
  }
}
