// How a worker reaches other machines: through the proxy that the environment names, loopback aside.
import { EnvHttpProxyAgent } from "undici";

const noProxy = [process.env.no_proxy ?? process.env.NO_PROXY, "localhost", "127.0.0.1", "[::1]"].filter(Boolean);
// A call's length is for `timeouts.call` to limit, not for undici's defaults.
export const dispatcher = new EnvHttpProxyAgent({
  headersTimeout: 0,
  bodyTimeout: 0,
  noProxy: noProxy.includes("*") ? "*" : noProxy.join(","),
});
