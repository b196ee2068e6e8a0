import { randomInt } from "node:crypto";
import { createServer } from "node:net";

export function canBind(port) {
  return new Promise((resolve) => {
    const server = createServer().on("error", () => resolve(false));
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}

/** From below the ephemeral range, so that no connection takes it while the gateway is down. */
export async function unusedPort() {
  for (;;) {
    const port = randomInt(30_000, 32_700);
    if (await canBind(port)) return port;
  }
}
