import { join } from "node:path";
import { languageIdOf } from "../../../src/builtins/language-server-kinds.js";
import { Failure } from "../../../src/util/failure.js";
import type { FileVersion, Position, QueryKind } from "../../language-servers/query.js";
import type { ToolContext } from "../context.js";
import { HOW_TO_TRUST } from "../git/discovered.js";
import { isSettled, readSource, stampOf } from "../source-file.js";
import { forEachYielding } from "./for-each-yielding.js";
import type { FoundDefinition, NameSearch } from "./name-search.js";
import { listServed } from "./served-files.js";
import { positionOfOnly, positionsIn } from "./symbol-position.js";

export interface ServerAnswer {
  /** The server's name in the config. */
  server: string;
  /** Only those in served files. */
  positions: Position[];
  /** Those in other files. */
  unserved: Position[];
  /** Places with the symbol's name that may or may not be references to it. */
  unresolved: Position[];
  /** A definition's type and doc comment. */
  hover: string;
}

export interface NoExactAnswer {
  /** A line for the by-name answer. Empty when no language server is configured for the files in question. */
  whyNot: string;
}

interface Subject {
  search: NameSearch;
  /** The definitions that the call's symbol names. */
  definitions: FoundDefinition[];
  /** Where the caller pointed, if anywhere. */
  position?: Position;
}

/** The share of a call's time limit that may pass before it gives up on a language server. It fits in a fan-out's share. */
const SHARE_FOR_LANGUAGE_SERVER = 0.35;
const MAX_REASON_LENGTH = 600;
/** Pyright runs the checkout's .venv/bin/python, and rust-analyzer its build scripts. */
const NOT_IN_DISCOVERED = `Not exact: a language server may run a repository's own programs, and this one was only discovered. ${HOW_TO_TRUST}`;

export async function askLanguageServer(
  context: ToolContext,
  kind: QueryKind,
  { search, definitions, position: given }: Subject,
): Promise<ServerAnswer | NoExactAnswer> {
  const { checkout, cancellation, languageServers } = context;
  const paths = search.files.map(({ path }) => path);
  if (!(given ? [given.path] : paths).some((path) => languageServers.covers(path))) return { whyNot: "" };
  if (context.repo.isDiscovered) return { whyNot: NOT_IN_DISCOVERED };
  const position = given ?? positionOfOnly(context, definitions, search);
  if (!position) {
    const count = definitions.length > 0 ? "several definitions have" : "no definition here has";
    return { whyNot: `Not exact, since ${count} that name. Pass the "path" and "line" of the symbol you mean.` };
  }
  if (!languageServers.covers(position.path)) return { whyNot: "" };

  const { paths: servedPaths, ignored } = await listServed(context);
  const versions = await readVersions(checkout, servedPaths);
  try {
    const server = await languageServers.serverFor(checkout, position.path);
    const { positions, unresolved, hover } = await server.ask({
      kind,
      position,
      relatedPaths: paths,
      candidates: kind === "references" ? await findCandidates(context, search, server.name) : [],
      versions,
      ignored: ignored.entries,
      read: (path) => readSource(checkout, path),
      cancellation,
      deadline: context.startedAt + context.timeLimitMs * SHARE_FOR_LANGUAGE_SERVER,
    });
    const served = positions.filter(({ path }) => versions.has(path));
    const unserved = positions.filter(({ path }) => !versions.has(path));
    return { server: server.name, positions: served, unserved, unresolved, hover };
  } catch (error) {
    if (cancellation.reason || !(error instanceof Failure)) throw error;
    return { whyNot: `Not exact: ${error.message.replace(/\s+/g, " ").slice(0, MAX_REASON_LENGTH)}` };
  }
}

async function findCandidates(
  context: ToolContext,
  { name, files }: NameSearch,
  serverName: string,
): Promise<Position[]> {
  const byFile: Position[][] = [];
  await forEachYielding(files, (file) => {
    if (languageIdOf(serverName, file.path)) byFile.push(positionsIn(context, file, name).positions);
  });
  return byFile.flat();
}

async function readVersions(checkout: string, paths: string[]): Promise<Map<string, FileVersion>> {
  const versions = new Map<string, FileVersion>();
  await forEachYielding(paths, (path) => {
    const stamp = stampOf(join(checkout, path));
    if (stamp) versions.set(path, { id: stamp.id, isSettled: isSettled(stamp) });
  });
  return versions;
}
