// What a client asks for, and how it knows that an answer is its own.
import { ALL_SERVERS, REMOTE_SERVER, REPOS, SERVERS, SHARED } from "../layout.mjs";

const ALWAYS_LISTED = [
  "list_repos",
  "git_status",
  "git_log",
  ...Object.keys(ALL_SERVERS).map((name) => `${name}__record`),
];

/** `home` is the repository that the client's URL or header names, if either does. */
export function nextRequest(random, home, mayAsk) {
  const repo = home ?? random.pick(REPOS);
  const roll = random.between(1, 100);
  if (roll <= 10) return { tool: "tools/list" };
  if (roll <= 20) return { tool: random.pick(["git_status", "git_log"]), repo };
  const server = random.pick(Object.keys(SERVERS));
  const { scope, era } = SERVERS[server];
  const isLong = random.chance(0.2);
  return {
    tool: `${server}__record`,
    server,
    repo: scope === "shared" ? SHARED : repo,
    ms: isLong ? random.between(500, 1500) : random.between(0, 30),
    wantsProgress: random.chance(0.3),
    // An older server's question is rightly refused while several clients call it.
    asks: mayAsk && era === "modern" && random.chance(0.15),
    cancelAfterMs: isLong && random.chance(0.1) ? random.between(1, 400) : undefined,
  };
}

/** Never cancelled, since a client that cancels a call may miss that it was refused. */
export function nextStatefulRequest(random, server, repo) {
  const ms = random.chance(0.2) ? random.between(500, 1500) : random.between(0, 30);
  return { tool: `${server}__record`, server, repo: server === REMOTE_SERVER ? SHARED : repo, ms };
}

/** Resolves with how the call ended. An answer that is not its own is a complaint. */
export async function perform(client, home, request, options) {
  const { id, tool, server, repo, ms, asks, padding, wantsProgress } = request;
  if (tool === "tools/list") {
    const listed = (await client.sdk.listTools(undefined, options)).tools.map(({ name }) => name);
    const missing = ALWAYS_LISTED.filter((name) => !listed.includes(name));
    if (missing.length > 0) client.complain("continuity", `got a list without ${missing.join(", ")}`);
    return { outcome: "result" };
  }
  const onprogress = ({ message }) => {
    // SDK 2.x reports its own rounds of questions as progress.
    const isOwn = message === id || (asks && message.startsWith("Fulfilling input"));
    if (!isOwn) client.complain("delivery", `got the progress of ${message} in ${id}`);
  };
  const args = { ...(!home && repo !== SHARED && { repo }), ...(server && { id, ms, asks, padding }) };
  const result = await client.call(tool, args, { ...options, ...(wantsProgress && { onprogress }) });
  const text = result.content.map((block) => block.text).join("\n");
  if (result.isError) return { outcome: "error", error: text, code: result._meta?.["repomux/error"]?.code };
  if (!isOwnAnswer(client, request, text))
    client.complain("delivery", `got for ${id} in ${repo}: ${text.slice(0, 300)}`);
  return { outcome: "result", state: server && JSON.parse(text).state };
}

function isOwnAnswer(client, { id, server, repo, asks }, text) {
  if (!server) return text.includes(`Start ${repo}`);
  const receipt = JSON.parse(text);
  return (
    receipt.id === id &&
    receipt.server === server &&
    (repo === SHARED || receipt.folder === repo) &&
    receipt.answer === (asks ? client.name : undefined)
  );
}
