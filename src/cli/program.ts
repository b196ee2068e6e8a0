import { Command, InvalidArgumentError } from "commander";
import { CLIENTS } from "../clients/config-files/table.js";
import { findLocations } from "../state/locations.js";
import { VERSION } from "../util/installation.js";
import { addCallCommands } from "./call-commands.js";
import { addServerCommands } from "./server/commands.js";
import { addServiceCommands } from "./service/commands.js";

/** The command table. Each command's code is loaded only when it runs. */
export function createProgram(): Command {
  const program = new Command("repomux")
    .description("One MCP endpoint for all your git repositories.")
    .version(VERSION)
    .option("--config <file>", "the config file (default: ~/.config/repomux/config.json)")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('Run "repomux --help" for usage.')
    .exitOverride();
  const locations = () => findLocations(program.opts().config);

  program
    .command("serve")
    .description("run the gateway in the foreground")
    .argument("[path...]", "repositories to serve besides those in the config")
    .option("--port <n>", "the port to listen on; 0 for any free one", parsePort)
    .action(async (paths, options) => (await import("./serve-bundle.js")).serve(locations(), paths, options));

  program
    .command("add")
    .description("add repositories, or a folder of them, to the config")
    .argument("<path...>", "any path inside a repository, or a folder that holds several")
    .option("--name <name>", "its name (default: its folder's)")
    .action(async (paths, options) => (await import("./add.js")).add(locations(), paths, options));

  program
    .command("remove")
    .description("remove a repository from the config")
    .argument("<name>")
    .action(async (name) => (await import("./remove.js")).remove(locations(), name));

  program
    .command("import")
    .description("copy agent clients' MCP servers, with their limits, into our config")
    .argument("[file]", "such as ~/.claude.json or .mcp.json (default: every client's user-level file)")
    .option("--repo <name>", "for this repository only")
    .option("--move", "also take each server out of its user-level file, once it has started here")
    .option("--dry-run", "print the plan and write nothing")
    .action(async (file, options) => (await import("./import.js")).importFiles(locations(), file, options));

  program
    .command("export")
    .description("print the servers as plain mcpServers JSON that a client can run")
    .option("--repo <name>", "all that this repository offers")
    .action(async (options) => (await import("./export.js")).exportConfig(locations(), options));

  program
    .command("trust")
    .description("review the servers of a repository's own file, and follow it from then on")
    .argument("[file]", "the file (default: .mcp.json of the repository here)")
    .option("--revoke", "stop following it")
    .option("--yes", "do not ask")
    .action(async (file, options) => (await import("./trust.js")).trust(locations(), file, options));

  program
    .command("env")
    .description("show the variables that a server would get in this checkout, and where each comes from")
    .argument("[server]", "a hosted server or language server (default: what all of them get)")
    .option("--repo <repo>", "in this repository")
    .action(async (server, options) => (await import("./env.js")).env(locations(), server, options));

  program
    .command("login")
    .description("log in to a remote server that uses OAuth")
    .argument("<server>")
    .option("--repo <repo>", "this repository's server of that name")
    .option("--no-browser", "only print the link; the final address can be pasted on standard input")
    .action(async (server, options) => (await import("./login.js")).login(locations(), server, options));

  program
    .command("logout")
    .description("forget a remote server's tokens, and revoke them")
    .argument("<server>")
    .option("--repo <repo>", "this repository's server of that name")
    .action(async (server, options) => (await import("./login.js")).logout(locations(), server, options));

  addServerCommands(program, locations);
  addCallCommands(program, locations);

  program
    .command("status")
    .description("show what runs, and why anything is down")
    .option("--all", "also list what is idle")
    .option("--dismiss", "show the changes to servers' tools for the last time")
    .option("--json", "print JSON")
    .action(async (options) => (await import("./status.js")).status(locations(), options));

  program
    .command("reload")
    .description("apply the config now, and retry whatever is cooling down")
    .action(async () => (await import("./reload.js")).reload(locations()));

  program
    .command("restart")
    .description("replace workers without failing a call")
    .argument("[repo]", "only this repository's")
    .action(async (repo) => (await import("./restart.js")).restart(locations(), repo));

  program
    .command("stop")
    .description("stop the gateway, letting running calls finish")
    .action(async () => (await import("./stop.js")).stop(locations()));

  program
    .command("logs")
    .description("print the log")
    .argument("[repo]", "only this repository's lines")
    .option("-f, --follow", "print the last lines, then new ones as they come")
    .option("--json", "print one JSON object per line")
    .action(async (repo, options) => (await import("./logs.js")).logs(locations(), repo, options));

  program
    .command("dashboard")
    .description("open the dashboard in a browser, signed in")
    .option("--print", "print a one-time link instead")
    .action(async (options) => (await import("./dashboard.js")).dashboard(locations(), options));

  program
    .command("tools")
    .description("list the tools that agents see")
    .option("--repo <repo>", "only those of this repository")
    .option("--profile <profile>", "with this profile's token and limits")
    .action(async (options) => (await import("./tools.js")).tools(locations(), options));

  program
    .command("call")
    .description("call a tool, from the current directory")
    .argument("<tool>")
    .argument("[json]", "its arguments, as a JSON object")
    .option("--repo <repo>", "in this repository")
    .option("--profile <profile>", "with this profile's token and limits")
    .action(async (tool, json, options) => (await import("./call.js")).call(locations(), tool, json, options));

  addServiceCommands(program, locations);

  program
    .command("doctor")
    .description("check the set-up, and name the fix for each problem")
    .option("--json", "print JSON")
    .action(async (options) => (await import("./doctor.js")).doctor(locations(), options));

  program
    .command("token")
    .description("print the access token")
    .option("--profile <profile>", "this profile's token")
    .option("--rotate", "replace it first, also in the client entries that hold it")
    .action(async (options) => (await import("./token.js")).token(locations(), options));

  const clients = CLIENTS.map(({ name }) => name).join(", ");
  program
    .command("connect")
    .description("add repomux to agent clients' configs")
    .argument("<client...>", clients)
    .option("--repo <repo>", "reach only this repository")
    .option("--profile <profile>", "with this profile's token and limits")
    .option("--stdio", "go through the stdio relay, which holds calls while the gateway restarts")
    .option("--print", "print the entry and change nothing")
    .action(async (names, options) => (await import("./connect.js")).connect(locations(), names, options));

  program
    .command("disconnect")
    .description("remove repomux from agent clients' configs")
    .argument("<client...>", clients)
    .option("--repo <repo>", "the entry for this repository")
    .action(async (names, options) => (await import("./disconnect.js")).disconnect(locations(), names, options));

  program
    .command("stdio")
    .description("be a stdio MCP server that relays to the gateway")
    .option("--repo <repo>", "reach only this repository")
    .option("--profile <profile>", "with this profile's token and limits")
    .action(async (options) => (await import("./stdio.js")).stdio(locations(), options));

  program
    .command("failures")
    .description("extract the failures from a CI or local build log; needs no gateway")
    .argument("<file>", "the log, or - for standard input")
    .option("--json", "print every failure as JSON")
    .action(async (file, options) => (await import("./failures.js")).failures(file, options));

  return program;
}

function parsePort(value: string): number {
  if (!/^\d{1,5}$/.test(value) || Number(value) > 65535)
    throw new InvalidArgumentError("Expected a port number from 0 to 65535.");
  return Number(value);
}
