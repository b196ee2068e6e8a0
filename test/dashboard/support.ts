/** Calls the page's API as the page does. */
export function pageApi(gateway, action, session, body = {}) {
  return gateway.fetch(`/api/dashboard/${action}`, { body, headers: { authorization: `Bearer ${session}` } });
}

export async function newCode(gateway) {
  return (await (await gateway.fetch("/api/dashboard/link", { body: {} })).json()).code;
}

export async function signIn(gateway) {
  return (await (await pageApi(gateway, "sign-in", "", { code: await newCode(gateway) })).json()).session;
}
