import { expect, test } from "vitest";
import { SecretStash } from "../../src/clients/import/secret-stash.js";

function imported(args, isPublished) {
  const secrets = { file: "", values: {}, variables: new Map(), refusals: new Map() };
  return new SecretStash(secrets, "").extract("db", { command: "npx", args }, isPublished).args;
}

test.each([
  "postgresql://shop:pw1@localhost/shop",
  "https://shop:pw1@db.example/shop",
  "redis://:pw1@localhost",
  "shop:pw1@tcp(localhost:3306)/shop",
  "shop:pw1@localhost/shop",
  "shop/pw1@localhost:1521/orcl",
  "jdbc:oracle:thin:shop/pw1@//localhost/orcl",
  "jdbc:mysql://localhost/shop?user=shop&password=pw1",
  "Server=localhost;User Id=sa;Password=pw1",
  "host=localhost user=shop password=pw1",
])("the password in %s leaves the config", (argument) => {
  expect(imported(["-y", "db-mcp", argument], false)).toEqual(["-y", "db-mcp", expect.stringMatching(/\$\{DB_\w+\}$/)]);
});

test.each(["sunshine95", "Tr0ub4dor&3", "admin:sunshine", "-pSunshine95", "sunshine-1995", "admin:123456"])(
  "a config that git would commit does not get %s",
  (argument) =>
    expect(imported(["db-mcp", "localhost", argument], true)).toEqual(["db-mcp", "localhost", "${DB_SECRET}"]),
);

test.each([
  "run -i --rm mcp/postgres:16 stdio",
  "run --rm postgres:16@sha256:0a1b",
  "run --rm mcp/postgres@sha256:0a1b",
  "-y @acme/db2-mcp@1.2.0 serve --read-only . /srv/data ~/notes src/v2",
  "run npm:db-mcp@1.2.0",
  "dlx db-mcp@latest",
  "run server2.py 5432",
  "run -i --rm -e PGHOST postgres:16-alpine localhost:5432 127.0.0.1 db.example:5432",
  "tool run mcp-server-s3 us-east-1 Production v1.2.0 k8s-mcp",
  "tool run db-mcp==1.2.0 db-mcp[cli]>=1.2 redis:latest data:/var/lib/data",
  "db-mcp mailto:ops@example.com user:ops@example.com",
  "-y mcp-remote https://db.example/mcp",
])("what says what to run stays: %s", (line) => {
  expect(imported(line.split(" "), true)).toEqual(line.split(" "));
});
