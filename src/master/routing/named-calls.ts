import { OVERLAPS_TOOL, type WorktreeAccess } from "../../builtins/overlaps.js";
import type { ServerSettings } from "../../config/servers/servers.js";
import { appResourceOf } from "../../protocol/apps.js";
import { invalidParams, nothingWasRun, rejectedCall, tagOf } from "../../protocol/errors.js";
import { checkParamHeaders } from "../../protocol/header-checks.js";
import { asText, type Fields, fieldsOf, isFields } from "../../protocol/messages.js";
import { awakeClock } from "../../util/clock.js";
import { messageOf } from "../../util/failure.js";
import { merge } from "../../util/merge.js";
import { offeredIn } from "../catalog/definitions.js";
import type { Entry, Item, Kind } from "../catalog/items.js";
import { listedName } from "../catalog/names.js";
import { withOwnNames } from "../catalog/schemas/argument-names.js";
import { type Access, pinnedTo } from "../context/access.js";
import { ignoreUnlessRootsRequired, pathsOf, type RequestContext } from "../context/request-context.js";
import type { Target } from "../fleet/target.js";
import { AppRouter } from "./app-router.js";
import { checkArguments } from "./builtin-arguments.js";
import { type Call, NO_COMPLETIONS, type Route, refusedRoute } from "./call.js";
import { isGiven } from "./checkout-router.js";
import { EntryLookup } from "./entry-lookup.js";
import { fanOut } from "./fan-out/fan-out.js";
import { MASTER_TOOLS } from "./master-tools.js";
import type { NamedCallParts } from "./parts.js";
import { rulesUnknown } from "./routing-errors.js";
import { argumentWithSecret } from "./secret-guard.js";
import { assertNoSubagentElsewhere, mayBeFromSubagent } from "./subagents.js";

interface Provider {
  item: Item;
  target: Target;
  /** The call's arguments without the routing argument. */
  args: Fields;
}

const MAX_COMPLETIONS = 100;

/** Routes the calls that name a tool or a prompt to whoever provides it. */
export class NamedCalls {
  private readonly lookup: EntryLookup;
  private readonly apps: AppRouter;

  constructor(private readonly parts: NamedCallParts) {
    this.lookup = new EntryLookup(parts);
    this.apps = new AppRouter(parts);
  }

  async route(kind: Kind, call: Call): Promise<Route> {
    const { params, context } = call;
    if (params.arguments !== undefined && !isFields(params.arguments))
      throw invalidParams('"arguments" must be an object.');
    const appCall = kind === "tools" ? this.apps.findAppCall(params.name, context) : undefined;
    const given = { ...appCall?.routeArguments, ...fieldsOf(params.arguments) };
    const entry = appCall?.entry ?? (await this.lookup.find(kind, params.name, given, call));
    if (context.era === "modern") checkParamHeaders(entry.headerParams, given, call.headers);
    return this.routeEntry(kind, entry, given, call);
  }

  private async routeEntry(kind: Kind, entry: Entry, given: Fields, call: Call): Promise<Route> {
    try {
      return await (this.routeInMaster(entry, given, call) ?? this.routeToWorker(kind, entry, given, call));
    } catch (error) {
      const { server } = entry.first;
      // Waiting for a client's roots counts towards the call's deadline.
      const isLate = server && awakeClock.now() - call.context.arrivedAt > server.timeouts.call * 1000;
      const timedOut = isLate && tagOf(error).code === "repo_required" && rejectedCall("timeout", messageOf(error));
      return refusedRoute(timedOut || error, entry.name, given);
    }
  }

  private async routeToWorker(kind: Kind, entry: Entry, given: Fields, call: Call): Promise<Route> {
    const { forwarder, servers, redactor } = this.parts;
    const { item, target, args: asListed } = await this.findProvider(kind, entry, given, call);
    const args = withOwnNames(asListed, item.ownNames);
    const { builtin, definition, server } = item;
    const { name } = entry;
    const page = appResourceOf(definition);
    if (page) forwarder.origins.addApp(call.context, target, page);
    const hostedArguments = call.params.arguments === undefined ? undefined : args;
    const isRepeatable = builtin?.annotations.readOnlyHint;
    const own = {
      name: definition.name,
      arguments: builtin ? checkArguments(name, builtin, args) : hostedArguments,
      secretArgument: builtin && !isRepeatable ? argumentWithSecret(args, redactor) : undefined,
    };
    const worktreeAccess =
      builtin && name === OVERLAPS_TOOL ? this.worktreeAccess(entry, call.context.access) : undefined;
    const run = (admitted: Call) =>
      forwarder
        .forward(admitted, { target, params: merge(admitted.params, own), isRepeatable, worktreeAccess })
        .catch(async (error) => {
          // The call found that a remote server now keeps sessions, so its agent needs one of its own.
          if (tagOf(error).code !== "server_starting" || !server || target.owner || !servers.needsOwner(server))
            throw error;
          const inOwnSession = await servers.instanceFor(server, target, call.context);
          return forwarder.forward(admitted, { target: inOwnSession, params: merge(admitted.params, own) });
        });
    return {
      name,
      target,
      args,
      needsApproval: item.needsApproval || (entry.sharedProvider && asksAnywhere(entry)),
      run,
    };
  }

  private worktreeAccess({ providers }: Entry, access: Access): WorktreeAccess {
    const slots = this.parts.router.reachableSlots(access).filter(({ repo = "" }) => providers.has(repo));
    return {
      reachable: slots.flatMap(({ plan }) => plan.checkout?.root ?? []),
      agents: this.parts.lastCallers.seenBy(access.profile),
    };
  }

  /** Completes an argument of a prompt. */
  async routeCompletion(call: Call): Promise<Route> {
    const { params } = call;
    const ref = fieldsOf(params.ref);
    const argument = fieldsOf(params.argument);
    const completionContext = fieldsOf(params.context);
    const given = fieldsOf(completionContext.arguments);
    const entry = await this.lookup.find("prompts", ref.name, given, call);
    const { name } = entry;
    if (entry.routeArgument && argument.name === entry.routeArgument) {
      const repos = [...entry.providers.keys()].filter((repo) => repo.startsWith(asText(argument.value ?? "")));
      const completion = { values: repos.slice(0, MAX_COMPLETIONS), total: repos.length };
      return { name, run: async () => ({ result: { completion } }) };
    }
    // The user may not have filled in the repository yet, which is no error here.
    const provider = await this.findProvider("prompts", entry, given, call).catch(ignoreUnlessRootsRequired);
    const server = provider?.item.server;
    if (!server || !this.parts.catalog.offers.known(server)?.capabilities.completions)
      return { name, run: NO_COMPLETIONS };
    const { target, item, args } = provider;
    const own = {
      ...params,
      ref: { ...ref, name: item.definition.name },
      context: params.context === undefined ? undefined : { ...completionContext, arguments: args },
    };
    return { name, target, run: () => this.parts.forwarder.forward(call, { target, params: own }) };
  }

  /** Undefined for a call that goes to one worker. */
  private routeInMaster(entry: Entry, given: Fields, call: Call): Promise<Route> | undefined {
    const { builtin } = entry.first;
    if (!builtin) return undefined;
    const { repo, ...args } = given;
    const masterTool = MASTER_TOOLS[entry.name];
    if (masterTool) {
      const parts = { ...this.parts, lookup: this.lookup, routeEntry: this.routeEntry.bind(this, "tools") };
      const routing = masterTool(checkArguments(entry.name, builtin, args) as never, call, parts);
      return asksAnywhere(entry) ? routing.then((route) => ({ ...route, needsApproval: true })) : routing;
    }
    if (repo !== "*" || !builtin.allRepos) return undefined;
    return this.routeToAll(entry, given, checkArguments(entry.name, builtin, args), call);
  }

  private async routeToAll(entry: Entry, given: Fields, checked: Fields, call: Call): Promise<Route> {
    // Roots are asked for once and first, since the agent's own repository is searched in the agent's checkout.
    const { directory } = call.context;
    const paths = await pathsOf(directory);
    const known = directory.source === "roots" ? ({ source: "client", paths } as const) : directory;
    const run = (admitted: Call) => {
      const located = { ...admitted, context: { ...admitted.context, directory: known } };
      return admitted.channel.cancellation.race(fanOut(located, entry, checked, this.parts));
    };
    return { name: entry.name, args: given, needsApproval: asksAnywhere(entry), run };
  }

  private async findProvider(kind: Kind, entry: Entry, given: Fields, call: Call): Promise<Provider> {
    const { router, servers, viewers } = this.parts;
    const { context } = call;
    const { sharedProvider, providerWithoutRepo, providers, routeArgument } = entry;
    if (sharedProvider?.server) {
      if (providers.size < router.reachableSlots(context.access).length)
        await this.assertOfferedWhereAgentWorks(kind, entry, sharedProvider.server, context);
      const target = await servers.instanceFor(sharedProvider.server, undefined, context);
      return { item: sharedProvider, target, args: given };
    }
    const { value, args } = takeRouteArgument(given, routeArgument);
    const argument = { name: routeArgument ?? "repo", value, path: entry.first.builtin && args.path };
    const inRepository = async (inCheckout: Target): Promise<Provider> => {
      const repo = inCheckout.slot.repo ?? "";
      if (kind === "tools" && routeArgument && mayBeFromSubagent(inCheckout, context.agent))
        await assertNoSubagentElsewhere(inCheckout, context.agent, routeArgument);
      if (inCheckout.isInferred && !isGiven(value)) viewers.follow(context, inCheckout);
      const item = await this.lookup.itemIn(kind, entry, inCheckout, call);
      if (!item) throw nothingWasRun("tool_unavailable", this.whyNotOffered(kind, entry, repo, context.access));
      if (!item.server) return { item, target: inCheckout, args };
      return { item, target: await servers.instanceFor(item.server, inCheckout, context), args };
    };
    if (!providerWithoutRepo?.server) return inRepository(await router.route(context, argument, providers));
    const { server } = providerWithoutRepo;
    const inCheckout = await servers.optionalCheckout(server, context, argument, providers);
    if (inCheckout) return inRepository(inCheckout);
    return { item: providerWithoutRepo, target: await servers.instanceFor(server, undefined, context), args };
  }

  /** A top-level shared server runs in no repository, but one of those that the agent has open must offer it. */
  private async assertOfferedWhereAgentWorks(
    kind: Kind,
    entry: Entry,
    server: ServerSettings,
    context: RequestContext,
  ): Promise<void> {
    const { settings, router } = this.parts;
    if (!settings.current.sharedServers.includes(server)) return;
    const repos = await router.reposOfAgent(context).catch((error) => {
      // The usual advice is to pass "repo", which this call does not take.
      throw tagOf(error).code === "repo_required" ? rulesUnknown(entry.name) : error;
    });
    if (repos[0] && !repos.some((repo) => entry.providers.has(repo)))
      throw nothingWasRun("tool_unavailable", this.whyNotOffered(kind, entry, repos[0], context.access));
  }

  private whyNotOffered(kind: Kind, { name, providers }: Entry, repo: string, access: Access): string {
    const { catalog, router } = this.parts;
    const alias = listedName(repo, name);
    const listedAs = catalog.listing(kind, access).entries.has(alias) ? `its own is listed as "${alias}"` : undefined;
    const reason = catalog.listing(kind, pinnedTo(access, repo)).denied.get(name) ?? listedAs;
    const reachable = router.reachableSlots(access).map((slot) => slot.repo ?? "");
    const elsewhere = providers.size > 0 ? ` It is offered in ${offeredIn(providers, reachable)}.` : "";
    return `Repository "${repo}" does not offer "${name}"${reason ? `: ${reason}` : ""}.${elsewhere}`;
  }
}

/** A call that runs in no one repository is held if any repository's filter says so. */
function asksAnywhere({ first, providers }: Entry): boolean {
  return first.needsApproval || providers.entriesWhere((item) => item.needsApproval === true).length > 0;
}

function takeRouteArgument(given: Fields, routeArgument: string | undefined): { value: unknown; args: Fields } {
  if (routeArgument === undefined) return { value: undefined, args: given };
  const { [routeArgument]: value, ...args } = given;
  return { value, args };
}
