import type { Snapshot } from "../snapshot.js";
import { actionButton } from "./actions.js";
import { byId, h, show } from "./dom.js";
import { duration } from "./format.js";

const CONNECTIONS = {
  ready: { text: "Live", tone: "ok" },
  draining: { text: "Stopping", tone: "warning" },
  offline: { text: "Reconnecting", tone: "error" },
  paused: { text: "Paused", tone: "muted" },
  "signed-out": { text: "Signed out", tone: "muted" },
};

export function showConnection(connection: keyof typeof CONNECTIONS): void {
  const { text, tone } = CONNECTIONS[connection];
  show("connection", h(`span.state.${tone}`, {}, text));
  byId("offline").hidden = connection !== "offline";
  byId("dashboard").classList.toggle("stale", connection === "offline");
  if (connection === "offline") document.title = "Offline · repomux";
}

export function showHeader(snapshot: Snapshot): void {
  const { now, startedAt, version, pid, url, configFile, notices, workers, hasSignIn } = snapshot;
  const processes = workers.flatMap((worker) => [worker, ...worker.servers]);
  const down = processes.filter(({ state }) => state === "backoff" || state === "invalid").length;
  document.title = down > 0 ? `${down} down · repomux` : "repomux";
  byId("sign-out").hidden = !hasSignIn;
  show("endpoint", url);
  show(
    "actions",
    actionButton({ action: "reload" }, "Reload config"),
    actionButton({ action: "restart" }, "Restart all"),
  );
  show(
    "notices",
    ...notices.map(({ level, title, detail }) =>
      h(`div.notice.${level}`, {}, h("strong", {}, title), h("p", {}, detail)),
    ),
  );
  const facts = [`repomux ${version}`, `up ${duration(now - startedAt)}`, `pid ${pid}`, configFile];
  show("facts", ...facts.map((fact) => h("span", {}, fact)));
}
