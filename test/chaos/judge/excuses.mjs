// Which failed calls each fault accounts for. A fault that is not listed here accounts for none.
// `run` is the call's line in the ledger, if it reached a server.
import { ALL_SERVERS, OWN_SERVER, REMOTE_SERVER } from "../layout.mjs";

const SAYS_WHETHER_IT_RAN = /Nothing was run\.|The outcome of this call is unknown/;

export const EXCUSES = {
  "kill-worker": (call, run, fault) => wasIn(fault, call, run) && isClear(call, /killed by SIGKILL/),
  "kill-server": (call, run, fault) => wasIn(fault, call, run) && isClear(call, /killed by SIGKILL/),
  "kill-own-server": (call, run, { client, pid }) =>
    call.client === client &&
    call.server === OWN_SERVER &&
    (!run || run.pid === pid) &&
    isClear(call, /killed by SIGKILL/),
  // The cause varies: a deadline, the hang itself, or a replacement that could wait no longer.
  "freeze-worker": (call, run, fault) =>
    (wasIn(fault, call, run) && isClear(call)) || (isClear(call, /timeouts\.call/) && lostItsTimeTo(fault, call)),
  "freeze-server": (call, run, fault) => wasIn(fault, call, run) && isClear(call),

  "kill-master": (call) => call.outcome !== "error" || isClear(call, /the gateway restarted/),
  // The keeper holds the port, so only a call on a connection to the dead master may fail.
  "crash-master": (call) => EXCUSES["kill-master"](call) && !call.error.includes("ECONNREFUSED"),
  // Only a call that never began: refused in so many words, or sent to a port that was closing.
  "stop-master": (call, run, fault) =>
    !run && (isClear(call, /The gateway is stopping/) || (call.outcome === "disconnected" && call.from > fault.from)),

  // A call can also time out, when the answer to its question is turned away.
  "exhaust-descriptors": (call) => isClear(call, /file descriptors/) || (call.asks && isClear(call, /timeouts\.call/)),

  "stop-reading": (call) => call.padding > 0 && call.outcome === "disconnected",
};

/** A built-in call that loses its worker is repeated once, so it takes two such faults to fail it. */
export function faultsNeededToFail(call, fault) {
  return !call.server && /-worker$/.test(fault.name) ? 2 : 1;
}

function wasIn({ repo, server, pid }, call, run) {
  if (call.repo !== repo || (server && call.server !== server)) return false;
  // A remote server cannot tell which worker called it.
  return !run || call.server === REMOTE_SERVER || (server ? run.pid : run.worker) === pid;
}

/** A call that a frozen worker never read goes on to the next one, with what is left of its time. */
function lostItsTimeTo(fault, call) {
  const heldMs = Math.min(fault.until, call.until) - Math.max(fault.from, call.from);
  return call.repo === fault.repo && heldMs > (ALL_SERVERS[call.server].callSeconds * 1000) / 2;
}

function isClear({ outcome, error }, cause = /./) {
  return outcome === "error" && cause.test(error) && SAYS_WHETHER_IT_RAN.test(error);
}
