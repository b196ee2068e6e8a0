import type { FastifyInstance } from "fastify";
import { asText, fieldsOf } from "../protocol/messages.js";
import type { Admin } from "./admin.js";
import { ownEnvironment } from "./own-environment.js";
import type { StatusSources } from "./status.js";

/** Health, status, and what the commands call. */
export function addAdminRoutes(app: FastifyInstance, admin: Admin, gateway: StatusSources): void {
  const { settings, fleet, catalog, logins, redactor } = gateway;
  const { approvals } = gateway.serving;
  app.get("/healthz", { config: { isPublic: true } }, (_request, reply) => {
    reply.code(fleet.isDraining ? 503 : 200).send({ status: fleet.isDraining ? "draining" : "ready" });
  });
  app.get("/api/status", () => admin.freshStatus());
  app.get("/api/environment", () => ownEnvironment(settings.current.configFile, redactor));
  app.post("/api/reload", () => admin.reload('"repomux reload"'));
  app.post("/api/restart", ({ body }) => admin.restart(fieldsOf(body).repo));
  app.post("/api/logins/changed", ({ body }) => logins.follow(asText(fieldsOf(body).login)).then(() => ({})));
  app.post("/api/server/start", ({ body }) => admin.startServer(fieldsOf(body)));
  app.post("/api/server/restart", ({ body }) => admin.restartServer(fieldsOf(body)));
  app.post("/api/tool-changes/dismiss", async ({ body }) => {
    catalog.toolChanges.dismiss(asText(fieldsOf(body).id));
    return {};
  });
  app.get("/api/approvals", async () => approvals.pending);
  app.post("/api/approvals/answer", async ({ body }) => {
    const { id, approve } = fieldsOf(body);
    return approvals.answer(id, approve === true, "on the command line");
  });
  app.post("/api/stop", (_request, reply) => {
    reply.code(202).send(admin.stop('"repomux stop"'));
  });
}
