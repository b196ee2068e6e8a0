import { withTilde } from "../logging/display-text.js";
import type { Gateway } from "../master/gateway.js";
import { gatewayStatus } from "../master/status.js";
import { type Fields, fieldsOf } from "../protocol/messages.js";
import type { Outcome } from "../protocol/status.js";
import { alertsOf, warningsToShow } from "./alerts.js";
import { findCalls } from "./call-search.js";
import { approvalView } from "./call-views.js";
import { restartImpact } from "./restart-impact.js";
import { SnapshotBuilder } from "./snapshot-builder.js";
import { toolChangeView } from "./tool-change-view.js";
import { surveyWorktrees } from "./worktree-survey.js";

/** What a signed-in page may call, by the name of its route. Each takes the request's body. */
export function pageApi(gateway: Gateway, stateDir: string): Record<string, (body: Fields) => unknown> {
  let snapshots: SnapshotBuilder | undefined;
  const outcomeView = ({ changes, problems, warnings }: Outcome): Outcome => ({
    changes: changes.map(withTilde),
    problems: problems.map(withTilde),
    warnings: warningsToShow(gateway, warnings).map(withTilde),
  });
  return {
    snapshot({ cursor }) {
      const { startedAt, id } = fieldsOf(cursor);
      snapshots ??= new SnapshotBuilder(gateway, stateDir);
      return snapshots.snapshot({ startedAt: Number(startedAt), id: Number(id) });
    },
    alerts: () => alertsOf(gateway, gatewayStatus(gateway)),
    worktrees: ({ repo }) => surveyWorktrees(gateway, repo),
    calls: (query) => findCalls(gateway, stateDir, query),
    /** Arguments may be large, so the page asks for each request once. Empty if it no longer waits. */
    approval({ id }) {
      const approval = gateway.serving.approvals.pending.find((pending) => pending.id === id);
      return { approval: approval && approvalView(approval) };
    },
    answer: ({ id, approve }) => void gateway.serving.approvals.answer(id, approve === true, "on the dashboard"),
    "tool-changes": () => gateway.catalog.toolChanges.undismissed.map(toolChangeView),
    dismiss: ({ id }) => void gateway.catalog.toolChanges.dismiss(String(id)),
    reload: () => gateway.admin.reload("a click on the dashboard").then(outcomeView),
    "restart-impact": (choice) => restartImpact(gateway, choice),
    restart(choice) {
      const { admin } = gateway;
      return (choice.server === undefined ? admin.restart(choice.repo) : admin.restartServer(choice)).then(outcomeView);
    },
  };
}
