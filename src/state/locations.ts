import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

export interface Locations {
  configFile: string;
  /** The user named the config file, so its absence is a mistake. */
  configIsExplicit: boolean;
  stateDir: string;
}

export function findLocations(configFlag?: string): Locations {
  const named = configFlag || process.env.REPOMUX_CONFIG;
  return {
    configFile: resolveUserPath(named || join(xdgHome("XDG_CONFIG_HOME", ".config"), "repomux", "config.json")),
    configIsExplicit: Boolean(named),
    stateDir: findStateDir(),
  };
}

export function findStateDir(): string {
  return resolveUserPath(process.env.REPOMUX_STATE_DIR || join(xdgHome("XDG_STATE_HOME", ".local/state"), "repomux"));
}

/** Where a server without a checkout runs. It may keep data there, and may serve whatever it finds there. */
export function folderOfServer(id: string): string {
  return join(
    xdgHome("XDG_DATA_HOME", ".local/share"),
    "repomux/servers",
    encodeURIComponent(id).replace(/^\./, "%2E"),
  );
}

export function expandHome(path: string): string {
  return path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path;
}

export function resolveUserPath(path: string, from = "."): string {
  return resolve(from, expandHome(path));
}

export function xdgHome(variable: string, underHome: string): string {
  const value = process.env[variable];
  // The XDG specification says to ignore a relative path.
  return value && isAbsolute(value) ? value : join(homedir(), underHome);
}
