import type { Outcome } from "../../protocol/status.js";
import { post, problemOf } from "./api.js";
import { h, show } from "./dom.js";

/** A restart waits for its workers, which may be slow to start. */
const ANSWER_MS = 600_000;
const GOOD_NEWS_MS = 6000;

interface Action {
  action: "reload" | "restart";
  repo?: string;
}

const running = new Set<string>();
let hideOutcome: number | undefined;

/** A button that stays focusable while its action runs, which a disabled one would not. */
export function actionButton({ action, repo }: Action, text: string): Element {
  const isRunning = running.has(keyOf({ action, repo }));
  const label = repo && `${text} ${repo}`;
  return h(
    "button",
    { "data-action": action, "data-repo": repo, "aria-label": label, "aria-disabled": isRunning && "true" },
    text,
  );
}

export function listenForActions({ render, refresh }: { render(): void; refresh(): Promise<void> }): void {
  const run = async (request: Action) => {
    const key = keyOf(request);
    if (running.has(key)) return;
    running.add(key);
    render();
    await perform(request);
    running.delete(key);
    render();
    await refresh();
  };
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    const { action, repo } = target.dataset;
    if (action === "reload" || action === "restart") void run({ action, repo });
    if (action === "dismiss") show("outcome");
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && show("outcome"));
}

async function perform({ action, repo }: Action): Promise<void> {
  const [done, failed] = action === "reload" ? ["Reloaded", "Could not reload"] : ["Restarted", "Could not restart"];
  try {
    const { changes, problems, warnings } = await post<Outcome>(action, { repo }, ANSWER_MS);
    const lines = [...changes, ...problems, ...warnings];
    if (action === "restart" && problems.length > 0) showOutcome("error", failed, lines);
    else if (lines.length > 0) showOutcome(lines.length > changes.length ? "warning" : "ok", done, lines);
    else if (action === "reload") showOutcome("ok", done, ["Nothing has changed."]);
    else showOutcome("ok", "Nothing to restart", ["No worker is running. Each starts on its first call."]);
  } catch (error) {
    showOutcome("error", failed, [problemOf(error)]);
  }
}

/** Bad news stays until it is dismissed. */
function showOutcome(level: "ok" | "warning" | "error", title: string, lines: string[]): void {
  const dismiss = h("button.quiet", { "data-action": "dismiss" }, "Dismiss");
  show("outcome", h(`div.notice.${level}`, {}, h("strong", {}, title), dismiss, h("p", {}, lines.join("\n"))));
  clearTimeout(hideOutcome);
  if (level === "ok") hideOutcome = window.setTimeout(() => show("outcome"), GOOD_NEWS_MS);
}

function keyOf({ action, repo = "" }: Action): string {
  return `${action} ${repo}`;
}
