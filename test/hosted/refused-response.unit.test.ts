import { expect, test } from "vitest";
import { RefusedResponse } from "../../workers/hosted/transports/refused-response.js";

const SENT = { authorization: "Bearer the/secret&token", cookie: "sid=the-secret-cookie" };

const refused = (body, headers = {}, status = 403, sent: Record<string, string> = SENT) =>
  new RefusedResponse(new Response(null, { status, headers }), body, new Headers(sent));

test.each([
  ["", {}, ""],
  ["  Not\r\nhere\u001b\u202e ", {}, "Not here"],
  ["1 < 2 > 0", {}, "1 < 2 > 0"],
  ["<title>No</title><script>a<b</script><!-- x --><p>It&#39;s &lt;off&gt; &#x41;&copy;", {}, "No It's <off> A&copy;"],
  ["Blocked<br>by rule 7", { "content-type": "text/html" }, "Blocked by rule 7"],
  ['{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"No seat"}}', {}, "No seat"],
  ['{"error":"invalid_token","error_description":"Expired"}', {}, "Expired: invalid_token"],
  ['{"title":"Forbidden","detail":"Wrong region"}', {}, "Wrong region: Forbidden"],
  ['{"errors":["No plan"]}', {}, '{"errors":["No plan"]}'],
  ["", { "www-authenticate": 'Bearer error="invalid_token", error_description="Revoked"' }, "Revoked"],
  ['{"errors":["the\\/secret&token"]}', {}, '{"errors":["[redacted]"]}'],
  ["Go away", { "www-authenticate": "Bearer error=invalid_token" }, "invalid_token Go away"],
  ["<p>the&#47;secret&amp;token, the%2Fsecret%26token, the-secret-cookie", {}, "[redacted], [redacted], [redacted]"],
  [`${"a ".repeat(145)}known-only-to-the-master`, {}, `${"a ".repeat(145)}…`],
  [`a${"😀".repeat(200)}`, {}, `a${"😀".repeat(149)}…`],
])("the reason in %j with %j is %j", (body, headers, reason) => {
  expect(refused(body, headers).reason).toBe(reason);
});

test.each([
  [401, "", {}, 'it needs credentials. Put them in its entry\'s "headers"'],
  [
    401,
    "Bad key",
    { "x-api-key": "the-secret-key" },
    'it refused the "x-api-key" header, saying "Bad key". Check that token',
  ],
  [403, "", SENT, 'it refused the "Authorization" header. Check that token'],
  [403, "No key", {}, 'saying "No key". If it wants credentials, put them in its entry\'s "headers"'],
  [502, "", SENT, "answered HTTP 502"],
])("%i with %j, after sending %j, ends in: %s", (status, body, sent, ending) => {
  expect(refused(body, {}, status, sent).failure.message.slice(-ending.length)).toBe(ending);
});
