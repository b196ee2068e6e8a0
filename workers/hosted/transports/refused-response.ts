import { looksSecret, secretParts } from "../../../src/config/variables/environment.js";
import { quoteRemote } from "../../../src/logging/quote.js";
import { NotDelivered } from "../../../src/protocol/errors.js";
import { fieldsOf, parseJson } from "../../../src/protocol/messages.js";
import type { Failure } from "../../../src/util/failure.js";
import { HttpRefusal } from "./transport.js";

/** A firewall's page may have this much of styles and pictures before its text. */
const MAX_READ_LENGTH = 512 * 1024;
const REASON_KEYS = ["error_description", "message", "detail", "error", "title"];
const MARKUP = /<(script|style|svg)\b.*?(<\/\1>|$)|<!--.*?(-->|$)|<[a-z/!?][^<>]*>/gis;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " " };

/** A remote server's response with a status of 400 or more, whose body has been read. */
export class RefusedResponse extends Response {
  constructor(
    response: Response,
    readonly content: string,
    private readonly sent: Headers,
  ) {
    super(content, response);
  }

  /** A server that answers so has not acted on the request. */
  get isDenial(): boolean {
    return this.status === 401 || this.status === 403;
  }

  /** The server's own words, on one short line and without the secrets that it was sent. Empty if it gave none. */
  get reason(): string {
    const challenge = this.headers.get("www-authenticate") ?? "";
    const parameter = (name: string) => new RegExp(`\\b${name}=(?:"([^"]*)"|([\\w-]+))`).exec(challenge)?.slice(1);
    const ofChallenge = (parameter("error_description") ?? parameter("error"))?.join("") ?? "";
    const ofBody = readableText(this.content.slice(0, MAX_READ_LENGTH), this.headers.get("content-type") ?? "");
    return quoteRemote(ofBody.includes(ofChallenge) ? ofBody : `${ofChallenge} ${ofBody}`, secretsIn(this.sent));
  }

  /** Reads as "it <message>". */
  get failure(): Failure {
    const { status, reason, sent } = this;
    const answered = `answered HTTP ${status}`;
    if (!this.isDenial) return new HttpRefusal(status, reason ? `${answered}: ${reason}` : answered, this.content);
    const header = sent.has("authorization") ? "Authorization" : credentialsIn(sent)[0]?.[0];
    // A 403 may as well be a firewall's, or about this one call.
    if (status === 403 && reason) {
      const hint = header ? "" : `. If it wants credentials, put them in its entry's "headers"`;
      return new NotDelivered(`${answered}, saying "${reason}"${hint}`);
    }
    const saying = reason && `, saying "${reason}"`;
    if (!header)
      return new NotDelivered(`${answered}: it needs credentials${saying}. Put them in its entry's "headers"`);
    const offersOAuth = /resource_metadata|authorization_uri|realm="?oauth/i.test(
      this.headers.get("www-authenticate") ?? "",
    );
    const fix = `Check that token${offersOAuth ? ', or remove the header to use "repomux login"' : ""}`;
    return new NotDelivered(`${answered}: it refused the "${header}" header${saying}. ${fix}`);
  }
}

function credentialsIn(sent: Headers): [name: string, value: string][] {
  return [...sent].filter(([name, value]) => !/^(mcp-|cookie$)/.test(name) && looksSecret(name, value));
}

function secretsIn(sent: Headers): string[] {
  const cookies = sent.get("cookie")?.match(/(?<==)[^;]+/g) ?? [];
  return [
    ...credentialsIn(sent).flatMap(([name, value]) =>
      secretParts(name, value).filter((part) => !/^(Bearer|Basic) /i.test(part)),
    ),
    ...cookies,
  ];
}

function readableText(body: string, type: string): string {
  const ofJson = reasonIn(parseJson(body));
  if (ofJson || !(/html|xml/i.test(type) || /^\s*</.test(body))) return ofJson ?? body;
  return body.replace(MARKUP, " ").replace(/&(?:#(x[\da-f]{1,4}|\d{1,4})|(\w+));/gi, (entity, code, name) => {
    return code ? String.fromCharCode(Number(`0${code}`)) : (ENTITIES[name] ?? entity);
  });
}

/** By the members that JSON-RPC, OAuth and RFC 9457 have for it. */
function reasonIn(json: unknown): string | undefined {
  const places = [fieldsOf(fieldsOf(json).error), fieldsOf(json)];
  const values = places.flatMap((place) => REASON_KEYS.map((key) => place[key]));
  const texts = new Set(values.filter((value) => typeof value === "string" && value));
  return [...texts].join(": ") || undefined;
}
