import { existsSync } from "node:fs";
import { locationsOf } from "./definition.js";
import { launchd } from "./launchd/launchd.js";
import type { Platform, ServiceDefinition, ServiceManager } from "./manager.js";
import { systemd } from "./systemd/systemd.js";

export interface Service {
  manager: ServiceManager;
  definition: ServiceDefinition;
}

/** Picks the service manager: the one named, else the one with a repomux service installed, else this system's. */
export function managerFor(platform?: Platform): ServiceManager {
  if (platform) return { systemd, launchd }[platform];
  const [native, other] = process.platform === "darwin" ? [launchd, systemd] : [systemd, launchd];
  return existsSync(other.file()) && !existsSync(native.file()) ? other : native;
}

export function findService(): Service | undefined {
  const manager = managerFor();
  const definition = manager.read();
  return definition && { manager, definition };
}

/** Whether a service file has everything that repomux writes. One that was written or edited by hand may not. */
export function isComplete({ node, cli, environment }: ServiceDefinition): boolean {
  return Boolean(node && cli && environment.REPOMUX_CONFIG && environment.REPOMUX_STATE_DIR);
}

/** The installed service, if it uses this config file. */
export function findServiceUsing(configFile: string): Service | undefined {
  try {
    const service = findService();
    return service && isComplete(service.definition) && locationsOf(service.definition).configFile === configFile
      ? service
      : undefined;
  } catch {
    // `doctor` reports a file that cannot be read.
    return undefined;
  }
}
