/** Local storage belongs to one host and port, where a cookie would be shared by all ports. */
const SESSION_KEY = "repomux.session";
const ANSWER_MS = 10_000;

/** The gateway answered, and said no. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For a browser that blocks storage. */
let sessionOfTab = "";

export async function post<Answer>(action: string, body: object = {}, timeoutMs = ANSWER_MS): Promise<Answer> {
  const response = await fetch(`api/dashboard/${action}`, {
    method: "POST",
    headers: { authorization: `Bearer ${readSession()}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(timeoutMs),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.error?.message ?? `HTTP ${response.status}`);
  return answer;
}

/** Trades the code in the address, if there is one, for a session. */
export async function signInFromLink(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === null) return;
  history.replaceState(null, "", location.pathname);
  keepSession((await post<{ session: string }>("sign-in", { code })).session);
}

export async function signOut(): Promise<void> {
  try {
    await post("sign-out");
  } finally {
    keepSession("");
  }
}

export function problemOf(error: unknown): string {
  return error instanceof Refusal ? error.message : "The gateway did not answer.";
}

function readSession(): string {
  try {
    return sessionOfTab || (localStorage.getItem(SESSION_KEY) ?? "");
  } catch {
    return "";
  }
}

function keepSession(session: string): void {
  try {
    if (session) localStorage.setItem(SESSION_KEY, session);
    else localStorage.removeItem(SESSION_KEY);
    sessionOfTab = "";
  } catch {
    sessionOfTab = session;
  }
}
