import { once } from "node:events";
import { createServer, request } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { Invitations } from "../../src/gateway/edge/invitations.js";
import { NotDelivered } from "../../src/protocol/errors.js";
import { exchange } from "../../src/stdio/http.js";

// Through the daemon, this moment lasts a few milliseconds and cannot be held open.
test("at closing time, a body that was asked for is awaited, and a later call is known not to have run", async () => {
  const server = createServer((incoming, response) => incoming.pipe(response));
  const invitations = new Invitations(server);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  const invited = request(url, { method: "POST", headers: { expect: "100-continue" } });
  await once(invited, "continue");
  invitations.close();
  await expect(exchange(url, { method: "POST", headers: {}, body: "late" })).rejects.toBeInstanceOf(NotDelivered);
  expect(invitations.areSettled).toBe(false);

  const [response] = await once(invited.end("in time"), "response");
  expect([(await response.toArray()).join(""), invitations.areSettled]).toEqual(["in time", true]);
});
