// Which proxy a request takes, by curl's rules. undici does the proxying and matches the host names in NO_PROXY.
import { BlockList, isIP } from "node:net";
import { type Dispatcher, EnvHttpProxyAgent, Pool } from "undici";
import { Failure } from "./failure.js";

export class UnusableProxy extends Failure {}

const ALWAYS_DIRECT = ["localhost", "127.0.0.1", "::1"];

/** The connections to one origin: through the proxy that `env` names for it, or direct. */
export function connectionsTo(origin: URL, env: NodeJS.ProcessEnv, options: Pool.Options): Dispatcher {
  const host = withoutBrackets(origin.hostname);
  const exceptions = (variable(env, "NO_PROXY") ?? "").split(/[\s,]+/).map((entry) => entry.replace(/\.$/, ""));
  const isDirect = ALWAYS_DIRECT.includes(host) || exceptions.some((entry) => entry === "*" || covers(entry, host));
  const proxy = isDirect ? undefined : proxyFor(origin, env);
  if (!proxy) return new Pool(origin, options);
  const tls = options.connect as EnvHttpProxyAgent.Options["proxyTls"];
  return new EnvHttpProxyAgent({
    ...options,
    httpProxy: proxy,
    httpsProxy: proxy,
    noProxy: exceptions.join(","),
    // Most proxies allow CONNECT only to port 443, so plain HTTP goes as an ordinary request.
    proxyTunnel: false,
    requestTls: tls,
    // With this set, undici would speak TLS to a SOCKS proxy.
    proxyTls: /^https:/i.test(proxy) ? tls : undefined,
    // undici would leave `options` out of its connections to the proxy itself.
    factory: (address, own) => new Pool(address, { ...options, ...own }),
  });
}

function proxyFor({ protocol }: URL, env: NodeJS.ProcessEnv): string | undefined {
  // Unlike curl, HTTP_PROXY is the last choice for https too: set-ups rely on that, and would otherwise bypass their proxy.
  const names = protocol === "https:" ? ["HTTPS_PROXY", "ALL_PROXY", "HTTP_PROXY"] : ["HTTP_PROXY", "ALL_PROXY"];
  const name = names.find((each) => variable(env, each));
  const value = name && variable(env, name);
  if (!value) return undefined;
  // undici always lets a SOCKS proxy resolve the host, which is what "socks5h" asks for.
  const url = value.includes("://") ? value.replace(/^socks5h:/i, "socks5:") : `http://${value}`;
  if (/^(https?|socks5?):/i.test(url) && URL.canParse(url)) return url;
  throw new UnusableProxy(`${name} is no usable proxy; give it as http://HOST:PORT, or with https or socks5`);
}

/** The lower-case name wins, and an empty value counts as unset. */
function variable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return env[name.toLowerCase()]?.trim() || env[name]?.trim() || undefined;
}

/** Whether an entry such as "10.0.0.0/8" or "fd00::1" covers a host that is an address. Names are not resolved. */
function covers(entry: string, host: string): boolean {
  const [address = "", bits] = withoutBrackets(entry).split("/");
  const version = isIP(address);
  if (version === 0 || version !== isIP(host)) return false;
  const [family, allBits] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= allBits)) return false;
  const range = new BlockList();
  range.addSubnet(address, Number(bits ?? allBits), family);
  return range.check(host, family);
}

function withoutBrackets(address: string): string {
  return address.replace(/[[\]]/g, "");
}
