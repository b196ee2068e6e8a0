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
import { type Access, pinnedTo } from "../context/access.js";
import { ignoreUnlessRootsRequired } from "../context/request-context.js";
import type { Target } from "../fleet/target.js";
import { AppRouter } from "./app-router.js";
import { checkArguments } from "./builtin-arguments.js";
import { type Call, type CallResult, NO_COMPLETIONS, resultOf } from "./call.js";
import { isGiven } from "./checkout-router.js";
import { EntryLookup } from "./entry-lookup.js";
import { type FanOutParts, fanOut } from "./fan-out/fan-out.js";
import { MASTER_TOOLS, type MasterToolParts } from "./master-tools.js";
import { argumentWithSecret } from "./secret-guard.js";
import type { ServerRouter } from "./server-router.js";

export interface NamedCallParts extends Omit<MasterToolParts, "lookup" | "callEntry">, FanOutParts {
  servers: ServerRouter;
}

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
    this.lookup = new EntryLookup(parts.fleet, parts.catalog, parts.router, parts.viewers);
    this.apps = new AppRouter(parts.forwarder.origins, parts.catalog, parts.router, parts.servers, parts.viewers);
  }

  async call(kind: Kind, call: Call): Promise<CallResult> {
    const { params, context } = call;
    if (params.arguments != null && !isFields(params.arguments)) throw invalidParams('"arguments" must be an object.');
    const appCall = kind === "tools" ? this.apps.findAppCall(params.name, context) : undefined;
    const given = { ...appCall?.routeArguments, ...fieldsOf(params.arguments) };
    const entry = appCall?.entry ?? (await this.lookup.find(kind, params.name, given, call));
    if (context.era === "modern") checkParamHeaders(entry.headerParams, given, call.headers);
    return this.callEntry(kind, entry, given, call);
  }

  private async callEntry(kind: Kind, entry: Entry, given: Fields, call: Call): Promise<CallResult> {
    const { params, context, channel } = call;
    const { name } = entry;
    try {
      const answering = this.answerInMaster(entry, given, call);
      if (answering) return await answering;
      const { item, target, args } = await channel.cancellation.race(this.findProvider(kind, entry, given, call));
      const { builtin, definition } = item;
      const page = appResourceOf(definition);
      if (page) this.parts.forwarder.origins.addApp(context, target, page);
      const hostedArguments = params.arguments == null ? undefined : args;
      const forwardedArguments = builtin ? checkArguments(name, builtin, args) : hostedArguments;
      const publishes = builtin && !builtin.annotations.readOnlyHint;
      const secretArgument = publishes ? argumentWithSecret(args, this.parts.redactor) : undefined;
      const result = await this.parts.forwarder.forward(call, {
        target,
        name,
        params: merge(params, { name: definition.name, arguments: forwardedArguments, secretArgument }),
        isRepeatable: builtin?.annotations.readOnlyHint,
      });
      // The call found that a remote server now keeps sessions, so its agent needs one of its own.
      const isRefused = "error" in result && tagOf(result.error).code === "server_starting";
      const needsSession = isRefused && item.server && !target.owner && this.parts.servers.needsOwner(item.server);
      return needsSession ? await this.callEntry(kind, entry, given, call) : result;
    } catch (error) {
      const { server } = entry.first;
      // Waiting for a client's roots counts towards the call's deadline.
      const isLate = server && awakeClock.now() - context.arrivedAt > server.timeouts.call * 1000;
      const timedOut = isLate && tagOf(error).code === "repo_required" && rejectedCall("timeout", messageOf(error));
      return { route: { name }, error: timedOut || error };
    }
  }

  /** Completes an argument of a prompt. */
  async complete(call: Call): Promise<CallResult> {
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
      return { route: { name }, reply: { result: { completion } } };
    }
    // The user may not have filled in the repository yet, which is no error here.
    const provider = await this.findProvider("prompts", entry, given, call).catch(ignoreUnlessRootsRequired);
    const server = provider?.item.server;
    if (!server || !this.parts.catalog.offers.known(server)?.capabilities.completions)
      return { route: { name }, reply: NO_COMPLETIONS };
    return this.parts.forwarder.forward(call, {
      target: provider.target,
      name,
      params: {
        ...params,
        ref: { ...ref, name: provider.item.definition.name },
        context: params.context === undefined ? undefined : { ...completionContext, arguments: provider.args },
      },
    });
  }

  /** Undefined for a call that goes to one worker. */
  private answerInMaster(entry: Entry, given: Fields, call: Call): Promise<CallResult> | undefined {
    const { builtin } = entry.first;
    if (!builtin) return undefined;
    const { repo, ...args } = given;
    const { name } = entry;
    const masterTool = MASTER_TOOLS[name];
    if (masterTool) {
      const parts = { ...this.parts, lookup: this.lookup, callEntry: this.callEntry.bind(this, "tools") };
      return masterTool(checkArguments(name, builtin, args) as never, call, parts);
    }
    if (repo !== "*" || !builtin.allRepos) return undefined;
    const search = fanOut(call, entry, checkArguments(name, builtin, args), this.parts);
    return resultOf({ name }, call.channel.cancellation.race(search));
  }

  private async findProvider(kind: Kind, entry: Entry, given: Fields, call: Call): Promise<Provider> {
    const { router, servers, viewers } = this.parts;
    const { context } = call;
    const { sharedProvider, providerWithoutRepo, providers, routeArgument } = entry;
    if (sharedProvider?.server)
      return {
        item: sharedProvider,
        target: await servers.instanceFor(sharedProvider.server, undefined, context),
        args: given,
      };
    const { value, args } = takeRouteArgument(given, routeArgument);
    const argument = { name: routeArgument ?? "repo", value, path: entry.first.builtin && args.path };
    const inRepository = async (inCheckout: Target): Promise<Provider> => {
      const repo = inCheckout.slot.repo ?? "";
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

  private whyNotOffered(kind: Kind, { name, providers }: Entry, repo: string, access: Access): string {
    const { catalog, router } = this.parts;
    const alias = listedName(repo, name);
    const listedAs = catalog.listing(kind, access).entries.has(alias) ? `its own is listed as "${alias}"` : undefined;
    const reason = catalog.listing(kind, pinnedTo(access, repo)).denied.get(name) ?? listedAs;
    const reachable = router.reachableSlots(access).map((slot) => slot.repo ?? "");
    return `Repository "${repo}" does not offer "${name}"${reason ? `: ${reason}` : ""}. It is offered in ${offeredIn(providers, reachable)}.`;
  }
}

function takeRouteArgument(given: Fields, routeArgument: string | undefined): { value: unknown; args: Fields } {
  if (routeArgument === undefined) return { value: undefined, args: given };
  const { [routeArgument]: value, ...args } = given;
  return { value, args };
}
