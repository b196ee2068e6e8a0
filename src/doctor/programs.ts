import type { Setup } from "./setup.js";

/** How long a check waits for a program. gh can block on a keychain prompt, and git on a hung mount. */
export const COMMAND_TIMEOUT_MS = 20_000;

export function pathFix({ service }: Setup): string {
  return service
    ? 'Install it, then run "repomux service install" in a shell that finds it, to record that PATH.'
    : "Install it, or add its folder to the gateway's PATH.";
}
