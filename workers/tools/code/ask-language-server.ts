import { join } from "node:path";
import { languageIdOf } from "../../../src/builtins/language-server-kinds.js";
import { Failure } from "../../../src/util/failure.js";
import type { FileVersion, Position, QueryKind } from "../../language-servers/query.js";
import type { ToolContext } from "../context.js";
import { isSettled, readSource, stampOf } from "../source-file.js";
import { forEachYielding } from "./for-each-yielding.js";
import { definitionsNamed, type FoundDefinition, type NameSearch, nameOf, searchName } from "./name-search.js";
import { listServed } from "./served-files.js";
import { givenPosition, positionOfOnly, positionsIn, type SymbolArguments } from "./symbol-position.js";
import { readHeading } from "./wording.js";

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

interface NoExactAnswer {
  /** A line for the by-name answer. Empty when no language server is configured for the files in question. */
  whyNot: string;
}

/** The share of a call's time limit that may pass before it gives up on a language server. It fits in a fan-out's share. */
const SHARE_FOR_LANGUAGE_SERVER = 0.35;
const MAX_REASON_LENGTH = 600;
/** Pyright runs the checkout's .venv/bin/python, and rust-analyzer its build scripts. Copying a folder in must not be enough for that. */
const NOT_IN_DISCOVERED =
  'Not exact: "*" uses no language server in a repository that was only discovered, since one may run its programs. Pass it as repo if you trust it.';

/** Finds a call's symbol by its name, and puts it to the language server. */
export async function findSymbol(context: ToolContext, kind: QueryKind, args: SymbolArguments) {
  const [search, heading] = await Promise.all([searchName(context, nameOf(args.symbol)), readHeading(context)]);
  const position = await givenPosition(context, args, search);
  const definitions = definitionsNamed(args.symbol, search);
  const answer = await askLanguageServer(context, kind, search, definitions, position);
  return { heading, search, position, definitions, answer };
}

async function askLanguageServer(
  context: ToolContext,
  kind: QueryKind,
  search: NameSearch,
  definitions: FoundDefinition[],
  given: Position | undefined,
): Promise<ServerAnswer | NoExactAnswer> {
  const { checkout, cancellation, languageServers } = context;
  const paths = search.files.map(({ path }) => path);
  if (!(given ? [given.path] : paths).some((path) => languageServers.covers(path))) return { whyNot: "" };
  if (context.isAllRepos && context.repo.isDiscovered) return { whyNot: NOT_IN_DISCOVERED };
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
