import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer as createTcpServer } from "node:net";
import { createServer } from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { authorityProblems } from "../../src/util/authorities.js";
import { createDispatcher, diagnose, fetchThrough } from "../../src/util/network.js";
import { sandbox, sharedSandbox } from "../support/sandbox.js";
import { listen, scriptedRemote } from "../support/scripted.js";

const box = sharedSandbox();
let port;
let pem;

function pipeTo(target, socket) {
  const onward = connect(target, "127.0.0.1").on("error", () => socket.destroy());
  socket
    .on("error", () => onward.destroy())
    .pipe(onward)
    .pipe(socket);
}

beforeAll(async () => {
  const request =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=shop -addext subjectAltName=IP:127.0.0.1,DNS:shop.invalid";
  const [key, cert] = [box.path("key.pem"), box.path("ca.pem")];
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  pem = readFileSync(cert, "utf8");
  box.write("certs/notes.txt", "No certificate");
  box.write("certs/company.crt", `# The company's\r\n${pem.replaceAll("\n", "\r\n")}`);
  box.write("ca.der", new X509Certificate(pem).raw);
  box.write("damaged.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
  const plain = Number(new URL(await scriptedRemote(box, () => false)).port);
  port = await listen(
    box,
    createServer({ key: readFileSync(key), cert: pem }, (socket) => pipeTo(plain, socket)),
  );
});

async function reach(env, url = `https://127.0.0.1:${port}`) {
  const dispatcher = createDispatcher(env);
  const outcome = await fetchThrough(dispatcher, url, {}).then(
    () => "trusted",
    (error) => diagnose(error).kind,
  );
  await dispatcher.destroy();
  return outcome;
}

test.each([
  ["SSL_CERT_FILE", "HOME/ca.pem"],
  ["SSL_CERT_FILE", "HOME/ca.der"],
  ["SSL_CERT_DIR", "HOME/missing:HOME/certs"],
  ["NODE_EXTRA_CA_CERTS", "HOME/ca.pem"],
  ["REQUESTS_CA_BUNDLE", "HOME/certs"],
  ["CURL_CA_BUNDLE", "HOME/ca.pem"],
])("%s=%s is trusted", async (name, value) => {
  const env = { [name]: value.replaceAll("HOME", box.home) };
  expect([await reach(env), authorityProblems(env)]).toEqual(["trusted", []]);
});

test.each([
  ["HOME/missing", "no such file"],
  ["HOME/key.pem", "holds no certificate"],
  ["HOME/damaged.pem", "holds no certificate"],
  ["ca.pem", "not an absolute path"],
])("SSL_CERT_FILE=%s is reported, and spoils no other variable", async (value, problem) => {
  const env = { SSL_CERT_FILE: value.replace("HOME", box.home) };
  expect(authorityProblems(env)).toEqual([expect.stringMatching(`^SSL_CERT_FILE has no effect: .*${problem}`)]);
  expect(await reach(env)).toBe("untrusted");
  expect(await reach({ ...env, CURL_CA_BUNDLE: box.path("ca.pem") })).toBe("trusted");
});

test("an authority is trusted through a SOCKS proxy", async () => {
  const socks = createTcpServer(async (socket) => {
    await once(socket, "data");
    socket.write(Buffer.from([5, 0]));
    await once(socket, "data");
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    pipeTo(port, socket);
  });
  const env = { ALL_PROXY: `socks5://127.0.0.1:${await listen(box, socks)}`, SSL_CERT_FILE: box.path("ca.pem") };
  expect(await reach(env, "https://shop.invalid")).toBe("trusted");
});

test("an entry's authority is its own, and the gateway's is reported until it is mended", async () => {
  const url = `https://127.0.0.1:${port}/mcp`;
  const mcpServers = {
    own: {
      url,
      env: { SSL_CERT_FILE: "${HOME}/ca.pem", HTTPS_PROXY: "${ALL_PROXY}", NODE_TLS_REJECT_UNAUTHORIZED: "0" },
    },
    other: { url, env: { CURL_CA_BUNDLE: box.path("key.pem") } },
  };
  const gateway = await box.serve({ mcpServers }, { env: { SSL_CERT_FILE: box.path("later.pem") } });
  const client = await gateway.connect("modern");
  expect(await client.text("own__run")).toBe("ran");
  expect(await client.error("other__run")).toMatch(/not trusted.*SSL_CERT_FILE has no effect.*later\.pem/);
  for (const setting of [
    "SSL_CERT_FILE",
    "own.env.HTTPS_PROXY",
    "other.env.CURL_CA_BUNDLE",
    "env.NODE_TLS_REJECT_UNAUTHORIZED",
  ])
    expect(gateway.log()).toContain(`${setting} has no effect`);
  box.write("later.pem", pem);
  await gateway.reload();
  expect(await client.text("other__run")).toBe("ran");
});

test("an entry's proxy overrides the gateway's, in whichever case each is spelt", async () => {
  const proxyAt = (port) => `http://127.0.0.1:${port}`;
  const proxy = createTcpServer(async (socket) => {
    await once(socket, "data");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeTo(port, socket);
  });
  const refusing = createTcpServer((socket) => socket.destroy());
  const env = { HTTPS_PROXY: proxyAt(await listen(box, proxy)), SSL_CERT_FILE: box.path("ca.pem") };
  const gateway = await sandbox().serve(
    { mcpServers: { own: { url: "https://shop.invalid/mcp", env } } },
    { env: { https_proxy: proxyAt(await listen(box, refusing)) } },
  );
  expect(await (await gateway.connect("modern")).text("own__run")).toBe("ran");
});
