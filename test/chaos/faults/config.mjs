import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../judge/assertions.mjs";
import { SHARED } from "../layout.mjs";
import { replacementOf } from "./children.mjs";

export const DAMAGES = {
  "cut off": (site) => site.saveConfig((text) => text.slice(0, text.length / 2)),
  "wrong type": (site) => site.saveConfig((text) => text.replace(/"drain": \d+/, '"drain": "soon"')),
  deleted: (site) => rmSync(site.configFile),
};

let edition = 0;

/** Saves a new variable for a worker or a server, so that the gateway has to replace it. */
export function edit(rig, fault) {
  return withConfig(rig, fault, async ({ gateway, site }) => {
    const pid = await gateway.readyPid(fault);
    const entry = entryOf(site, fault);
    entry.env = { ...entry.env, EDITION: String(++edition) };
    site.saveConfig();
    await replacementOf(rig, fault, pid);
  });
}

export function breakAndMend(rig, fault) {
  return withConfig(rig, fault, async ({ gateway, site }) => {
    const configError = async () => (await gateway.status()).config.error;
    DAMAGES[fault.damage](site);
    await eventually("continuity", "the broken config to be reported", configError);
    await sleep(fault.ms);
    site.saveConfig();
    await eventually("continuity", "the mended config to be taken", async () => !(await configError()));
  });
}

export function reload(rig, fault) {
  return withConfig(rig, fault, ({ gateway }) => gateway.command("reload"));
}

function withConfig(rig, fault, act) {
  return rig.inTurn("config", () => rig.journal.during(fault, () => act(rig)));
}

function entryOf(site, { repo, server }) {
  if (repo === SHARED) return site.config.mcpServers[server];
  const repository = site.config.repositories[repo];
  if (!server) return repository;
  repository.mcpServers = { [server]: site.serverEntry(server), ...repository.mcpServers };
  return repository.mcpServers[server];
}
