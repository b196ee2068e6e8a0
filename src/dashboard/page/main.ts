import type { Snapshot } from "../snapshot.js";
import { listenForActions } from "./actions.js";
import { post, problemOf, Refusal, signInFromLink, signOut } from "./api.js";
import { showCalls, showClients } from "./calls.js";
import { byId, show } from "./dom.js";
import { showConnection, showHeader } from "./header.js";
import { LogView } from "./log.js";
import { showTraffic } from "./traffic.js";
import { showWorkers } from "./workers.js";

const POLL_MS = 1000;

const log = new LogView();
let latest: Snapshot | undefined;
let isPaused = false;
let refreshing = Promise.resolve();

listenForActions({ render, refresh });
for (const id of ["errors-only", "worker-filter"]) byId(id).addEventListener("input", render);
byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  show("pause", isPaused ? "Resume" : "Pause");
  showConnection("paused");
  if (!isPaused) void refresh();
});
byId("sign-out").addEventListener("click", () => void signOut().then(reloadPage, reloadPage));
// A link that is pasted into this tab changes only the fragment.
addEventListener("hashchange", () => void useLink());
// Another tab has signed in or out.
addEventListener("storage", () => void refresh());

await useLink();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // The gateway measures memory and reads its log only for a page that asks.
  if (!document.hidden && !isPaused && byId("sign-in").hidden) await refresh();
}

async function useLink(): Promise<void> {
  show("sign-in-problem", await signInFromLink().then(() => "", problemOf));
  await refresh();
}

/** One at a time, so that no log line arrives twice. */
function refresh(): Promise<void> {
  refreshing = refreshing.then(() => post<Snapshot>("snapshot", { cursor: log.cursor }).then(accept)).catch(reject);
  return refreshing;
}

function accept(snapshot: Snapshot): void {
  // After an upgrade, this script may not understand the gateway.
  if (latest && latest.version !== snapshot.version) {
    reloadPage();
    return;
  }
  latest = snapshot;
  showScreen("dashboard");
  showConnection(isPaused ? "paused" : snapshot.state);
  render();
  log.add(snapshot);
}

function reject(error: unknown): void {
  if (!(error instanceof Refusal && error.status === 401)) showConnection("offline");
  // Loading the page again is the sure way to leave nothing of a session on it.
  else if (latest) reloadPage();
  else {
    showScreen("sign-in");
    showConnection("signed-out");
  }
}

function render(): void {
  if (!latest) return;
  for (const view of [showHeader, showTraffic, showWorkers, showCalls, showClients]) view(latest);
}

function showScreen(screen: "dashboard" | "sign-in"): void {
  byId("sign-in").hidden = screen !== "sign-in";
  for (const id of ["dashboard", "controls"]) byId(id).hidden = screen !== "dashboard";
}

function reloadPage(): void {
  location.reload();
}
