import type { SettingsStore } from "../config/settings-store.js";
import type { SecretCommands } from "../config/variables/secret-commands.js";
import type { Logger } from "../logging/log.js";
import type { Redactor } from "../logging/redactor.js";
import { asTrusted, LoginStore } from "../oauth/login-store.js";
import { TokenBroker } from "../oauth/token-broker.js";
import { describeLoginNeed } from "../protocol/logins.js";
import type { ServerSpec } from "../protocol/server-spec.js";
import { messageOf } from "../util/failure.js";
import { settlesWithin } from "../util/waiting.js";
import { type Discovery, LIST_WAIT_MS } from "./catalog/discovery.js";
import type { Fleet } from "./fleet/fleet.js";

interface LoginServices {
  settings: SettingsStore;
  fleet: Fleet;
  discovery: Discovery;
  secrets: SecretCommands;
  redactor: Redactor;
  log: Logger;
}

/** Connects the stored OAuth logins to the workers and the catalog. */
export class Logins {
  readonly broker: TokenBroker;
  private readonly store: LoginStore;

  constructor(
    stateDir: string,
    private readonly services: LoginServices,
  ) {
    const { settings, fleet, secrets, redactor, log } = services;
    this.store = new LoginStore(stateDir);
    try {
      this.store.topUpRoom();
    } catch (error) {
      log.warn(`Cannot keep room for refreshed tokens in ${this.store.folder}: ${messageOf(error)}`);
    }
    this.broker = new TokenBroker(this.store, () => settings.current, secrets.secretOf, redactor, log);
    fleet.on("workerEvent", async (_slot, event, worker) => {
      if (event.type === "login-outcome") await this.broker.recordOutcome(event.login, event.need, event.token);
      if (event.type !== "token-request") return;
      const answer = await this.broker.accessToken(event.login, event.refusedToken);
      void worker.order({ type: "token", requestId: event.requestId, answer });
    });
  }

  /** Why a server waits for a login, if it does. It is read from disk, so it outlasts workers and restarts. */
  problemOf({ name, login }: ServerSpec): string | undefined {
    try {
      const need = login && asTrusted(this.store.read(login.id), login)?.need;
      return need && `Server "${name}" ${describeLoginNeed(need.reason, login.command)}`;
    } catch (error) {
      return messageOf(error);
    }
  }

  /** After `repomux login` or `logout`: ends the connections of the old login, and lists what the new one may use. */
  async follow(login: string): Promise<void> {
    const { fleet, discovery } = this.services;
    const told = fleet.workers.map((worker) => worker.order({ type: "login-changed", login }));
    await settlesWithin(LIST_WAIT_MS, Promise.all(told));
    const usesLogin = (server: ServerSpec) => server.login?.id === login;
    for (const { plan, failedServers } of fleet.slots)
      for (const { id } of plan.settings.servers.filter(usesLogin)) failedServers.forget(id);
    if (fleet.isDraining || !fleet.slots.some(({ plan }) => plan.settings.servers.some(usesLogin))) return;
    if (this.store.read(login)?.grant) await discovery.rediscover(usesLogin);
  }
}
