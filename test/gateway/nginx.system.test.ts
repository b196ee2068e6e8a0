import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { expect, test } from "vitest";
import { connect, ERAS } from "../support/clients.js";
import { freePort, until } from "../support/processes.js";
import { ROOT, sandbox } from "../support/sandbox.js";
import { listen } from "../support/scripted.js";
import { gate, linesOf, probe } from "../support/servers.js";
import { isDraining } from "./support.js";

const NGINX = process.env.TEST_NGINX ?? "/usr/sbin/nginx";
const TOKEN = "the-token-of-the-team";

async function startReplica(name, port = 0) {
  const box = sandbox();
  box.write(box.secretsFile, `REPOMUX_SIGNING_KEY=${"shared-key-".repeat(4)}\nTEAM_TOKEN=${TOKEN}\n`, 0o600);
  return box.serve({
    listen: { port },
    repositories: { api: box.repo("api") },
    mcpServers: { p: probe({}, { env: { REPLICA: name } }) },
    profiles: { team: { token: "${TEAM_TOKEN}" } },
  });
}

/** Runs the shipped config, and makes this process trust its certificate. Returns its origin. */
async function startNginx(box, replicas) {
  const [certificate, key, port] = [box.path("site.crt"), box.path("site.key"), await freePort()];
  const subject = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync(
    "openssl",
    ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate, ...subject],
    { stdio: "pipe" },
  );
  const site = readFileSync(join(ROOT, "config/nginx.conf"), "utf8")
    .replace("10.0.0.1:7417", `127.0.0.1:${replicas[0].port}`)
    .replace("10.0.0.2:7417", `127.0.0.1:${replicas[1].port}`)
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replace("/etc/ssl/mcp.example.com.crt", certificate)
    .replace("/etc/ssl/mcp.example.com.key", key);
  expect(site).not.toContain("10.0.0.");
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${name};`,
  );
  const main = `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${temporaryPaths.join(" ")} ${site} }`;
  box.spawn(NGINX, ["-p", box.home, "-e", "stderr", "-c", box.write("nginx.conf", main)]);

  const usual = getGlobalDispatcher();
  setGlobalDispatcher(new Agent({ connect: { ca: readFileSync(certificate) } }));
  box.defer(() => setGlobalDispatcher(usual));
  const origin = `https://127.0.0.1:${port}`;
  await until(() => fetch(origin).catch(() => undefined));
  return origin;
}

test.each(ERAS)("behind nginx, a %s client streams, is asked, and outlives its replica", async (era) => {
  const box = sandbox();
  const replicas = await Promise.all(["0", "1"].map((name) => startReplica(name)));
  const origin = await startNginx(box, replicas);
  const answers = { elicitation: () => ({ action: "decline" }) };
  const client = await connect({ box, url: `${origin}/mcp`, token: TOKEN }, era, { answers });
  const replicaInUse = async () => Number(JSON.parse(await client.text("p__whoami")).env.REPLICA);
  const ask = () => {
    const params = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
    return client.text("p__ask", { questions: { sure: { method: "elicitation/create", params } } });
  };

  // The call ends only once its progress has arrived, which a buffering proxy would hold back.
  const held = gate(box);
  expect(await client.text("p__wait", { gate: held.file }, { onprogress: held.open })).toBe("done");
  expect(await ask()).toContain("decline");
  const large = "x".repeat(2_000_000);
  expect(await client.text("p__echo", { text: large })).toHaveLength(large.length);
  expect((await fetch(`${origin}/healthz`)).status).toBe(404);

  const { sessionId } = client.transport;
  const first = await replicaInUse();
  await replicas[first].stop("SIGKILL");
  expect(await replicaInUse()).toBe(1 - first);
  expect(await ask()).toContain("decline");
  expect(client.transport.sessionId).toBe(sessionId);
});

test.each(ERAS)("behind nginx, %s calls go on while both replicas restart in turn, and none repeats", async (era) => {
  const box = sandbox();
  const replicas = await Promise.all(["0", "1"].map((name) => startReplica(name)));
  const origin = await startNginx(box, replicas);
  let whenAsked = async () => {};
  const answers = { elicitation: () => whenAsked().then(() => ({ action: "decline" })) };
  const client = await connect({ box, url: `${origin}/mcp`, token: TOKEN }, era, { answers });
  const replicaInUse = async () => Number(JSON.parse(await client.text("p__whoami")).env.REPLICA);
  const ask = () => {
    const params = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
    return client.text("p__ask", { questions: { sure: { method: "elicitation/create", params } } });
  };
  const startAgain = async (index) => {
    await replicas[index].exited;
    replicas[index] = await startReplica(String(index), replicas[index].port);
  };

  const counter = gate(box);
  counter.open();
  const outcomes = [];
  let isRestarting = true;
  const traffic = (async () => {
    while (isRestarting) outcomes.push(await client.text("p__wait", { gate: counter.file }).catch(String));
  })();

  // A running call keeps the first replica draining.
  const first = await replicaInUse();
  const held = gate(box);
  const heldCall = client.text("p__wait", { gate: held.file });
  await held.reached();
  void replicas[first].stop();
  await until(() => isDraining(replicas[first]));
  expect(await replicaInUse()).toBe(1 - first);
  const large = "x".repeat(2_000_000);
  expect(await client.text("p__echo", { text: large })).toHaveLength(large.length);
  expect(await ask()).toContain("decline");
  held.open();
  expect(await heldCall).toBe("done");

  // The second replica asks, and is draining when the answer comes. By then the first is back.
  whenAsked = async () => {
    await startAgain(first);
    void replicas[1 - first].stop();
    await until(() => isDraining(replicas[1 - first]));
  };
  expect(await ask()).toContain("decline");
  await startAgain(1 - first);
  expect(await replicaInUse()).toBe(first);

  isRestarting = false;
  await traffic;
  // The kernel resets a connection that arrives just as a port closes, and nginx cannot tell that from a crash.
  const failures = outcomes.filter((outcome) => outcome !== "done");
  expect(failures.length).toBeLessThanOrEqual(replicas.length);
  for (const failure of failures) expect(failure).toContain("502 Bad Gateway");
  expect(linesOf(`${counter.file}.reached`)).toHaveLength(outcomes.length - failures.length);
});

test("nginx repeats only a call that was declined, and keeps no connection to a replica", async () => {
  const box = sandbox();
  let script = [];
  const sockets = [];
  const startStandIn = async () => {
    const server = createServer((request, response) => {
      sockets.push(request.socket);
      const status = script.shift();
      request
        .resume()
        .on("end", () => (status === "dies" ? request.socket.destroy() : response.writeHead(status).end()));
    });
    return { port: await listen(box, server) };
  };
  const origin = await startNginx(box, [await startStandIn(), await startStandIn()]);
  const post = async (...answers) => {
    script = answers;
    return (await fetch(`${origin}/mcp`, { method: "POST", body: "{}" })).status;
  };
  const outcomes = [];
  for (const answers of [[200], [200], ["dies"], [503, 200], [503, "dies"], [503, 503, 202], [503, 503, "dies"]])
    outcomes.push([await post(...answers, 418), script.length]);
  expect(outcomes).toEqual([200, 200, 502, 200, 502, 202, 502].map((status) => [status, 1]));
  expect(new Set(sockets).size).toBe(sockets.length);
});
