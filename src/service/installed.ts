import { existsSync } from "node:fs";
import { launchd } from "./launchd/launchd.js";
import type { Definition, Manager, Platform } from "./manager.js";
import { systemd } from "./systemd/systemd.js";

export interface Service {
  manager: Manager;
  definition: Definition;
}

/** The one that is named, else the one that has the service, else this system's. */
export function managerFor(platform?: Platform): Manager {
  if (platform) return { systemd, launchd }[platform];
  const [native, other] = process.platform === "darwin" ? [launchd, systemd] : [systemd, launchd];
  return existsSync(other.file()) && !existsSync(native.file()) ? other : native;
}

export function findService(): Service | undefined {
  const manager = managerFor();
  const definition = manager.read();
  return definition && { manager, definition };
}

/** False for a file that repomux did not write, or that has been edited past recognition. */
export function isComplete({ node, cli, environment }: Definition): boolean {
  return Boolean(node && cli && environment.REPOMUX_CONFIG && environment.REPOMUX_STATE_DIR);
}
