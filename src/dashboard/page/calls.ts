import type { CallView, ClientView, Snapshot } from "../snapshot.js";
import { byId, h, show } from "./dom.js";
import { clock, count, duration, latency, NONE, plural } from "./format.js";

const OUTCOMES: Record<CallView["outcome"], { text: string; tone: string }> = {
  ok: { text: "OK", tone: "ok" },
  error: { text: "Error", tone: "error" },
  cancelled: { text: "Cancelled", tone: "muted" },
  question: { text: "Asked", tone: "busy" },
};

export function showCalls({ calls, failedCalls }: Snapshot): void {
  const errorsOnly = byId<HTMLInputElement>("errors-only").checked;
  const headings = {
    Time: "th.wide",
    Tool: "th",
    Repository: "th",
    Client: "th.wide",
    Result: "th",
    Latency: "th.number",
  };
  const rows = (errorsOnly ? failedCalls : calls).map(callRow);
  show("calls", table(headings, rows, errorsOnly ? "No call has failed." : "No call yet."));
}

export function showClients({ clients, unnamedStreams, now }: Snapshot): void {
  const headings = { Client: "th", Calls: "th.number", Errors: "th.number", "Last call": "th.number" };
  const streams = clients.reduce((sum, client) => sum + client.streams, unnamedStreams);
  const rows = clients.map((client) => clientRow(client, now));
  show("client-summary", plural(streams, "open stream"));
  show("clients", table(headings, rows, 'None yet. Connect one with "repomux connect CLIENT".'));
}

function callRow({ id, endedAt, name, method, repo, client, outcome, ms }: CallView): Element {
  const { text, tone } = OUTCOMES[outcome];
  return h(
    "tr",
    { "data-key": id },
    h("td.wide.muted.time", {}, clock(endedAt)),
    h("td.tool", { title: method }, name ?? method),
    h("td", { class: !repo && "muted" }, repo ?? NONE),
    h("td.wide.muted", {}, client),
    h("td", {}, h(`span.state.${tone}`, {}, text)),
    h("td.number", {}, latency(ms)),
  );
}

function clientRow({ name, streams, calls, errors, lastCallAt }: ClientView, now: number): Element {
  return h(
    "tr",
    { "data-key": name },
    h("th", { scope: "row" }, h("span.name", {}, name), streams > 0 && h("span.note", {}, plural(streams, "stream"))),
    h("td.number", {}, count(calls)),
    h("td.number", { class: errors === 0 && "muted" }, count(errors)),
    h("td.number.muted", {}, lastCallAt === null ? NONE : `${duration(now - lastCallAt)} ago`),
  );
}

function table(headings: Record<string, string>, rows: Element[], whenEmpty: string): Element {
  if (rows.length === 0) return h("p.empty", {}, whenEmpty);
  const head = Object.entries(headings).map(([text, tag]) => h(tag, { scope: "col" }, text));
  return h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...rows));
}
