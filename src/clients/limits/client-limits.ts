// Everything by which a client holds back a server or its tools: the entry, its file, and the client's other settings.
import { basename, extname } from "node:path";
import { plainEntry, type ReadEntry } from "../../config/entry/plain-entry.js";
import { type Fields, fieldsOf, isFields } from "../../protocol/messages.js";
import { Failure } from "../../util/failure.js";
import { isSameFile } from "../../util/paths.js";
import { parseClientFile } from "../config-files/document.js";
import { claudeRules } from "./claude.js";
import {
  type Limits,
  limitsFrom,
  limitsOfFilter,
  NO_LIMITS,
  type RuledServer,
  type RuleSource,
  strictest,
} from "./rules.js";
import { readersFor, settingsFilesOf } from "./settings-files.js";

/** The limits on the servers of one client's file. Each settings file is read once. */
export class ClientLimits {
  private readonly settings = new Map<string, Fields | Failure>();

  constructor(
    private readonly file: string,
    private readonly sources: RuleSource[] = [],
  ) {}

  /** The folders that the client has been used in, where it keeps such a list. */
  get knownProjects(): string[] {
    const listed = Object.keys(fieldsOf(fieldsOf(this.read(this.file)).projects));
    return [...listed, ...this.sources.flatMap(({ folders = [] }) => folders)];
  }

  /** The limits that hold wherever the client runs, apart from those in the server's own entry. */
  everywhere(server: RuledServer): Limits {
    const files = new Set([this.file, ...settingsFilesOf(this.file)]);
    return strictest([...[...files].map((file) => this.inFile(file, server)), ...this.inSources(server)]);
  }

  /** The limits that a project adds. */
  inProject(server: RuledServer, folder: string): Limits {
    const withProjects = [this.file, ...settingsFilesOf(this.file)].map((file) => {
      const ofProject = fieldsOf(fieldsOf(this.read(file)).projects)[folder];
      return isFields(ofProject) ? limitsFrom(claudeRules(ofProject, server), file) : NO_LIMITS;
    });
    const inFiles = settingsFilesOf(this.file, folder).map((file) => this.inFile(file, server));
    return strictest([...withProjects, ...inFiles, ...this.inSources(server, folder)]);
  }

  private inSources({ name }: RuledServer, folder?: string): Limits[] {
    return this.sources
      .filter(({ folders }) => (folder === undefined ? !folders : folders?.some((one) => isSameFile(one, folder))))
      .map(({ file, rules }) => limitsFrom(rules(name), file));
  }

  private inFile(file: string, server: RuledServer): Limits {
    const settings = this.read(file);
    if (settings instanceof Failure) {
      const cause = settings.message.replace(/\.$/, "");
      return { ...NO_LIMITS, lost: [`its client's settings may limit it, and cannot be read: ${cause}`] };
    }
    // One file may change an entry of another, as a project does with `enabled = false`.
    const { mcpServers, mcp_servers, context_servers, mcp } = settings;
    const tables = [mcpServers, mcp_servers, context_servers, mcp, fieldsOf(mcp).servers];
    const namesakes = file === this.file ? [] : tables.map((table) => fieldsOf(table)[server.name]).filter(isFields);
    return strictest([
      ...readersFor(this.file, file).map((reader) => limitsFrom(reader(settings, server), file)),
      ...namesakes.map((written) => limitsOfEntry(plainEntry(written), file)),
    ]);
  }

  private read(file: string): Fields | Failure {
    const settings = this.settings.get(file) ?? readSettings(file);
    this.settings.set(file, settings);
    return settings;
  }
}

export function limitsOfEntry({ entry, lostLimits }: Pick<ReadEntry, "entry" | "lostLimits">, file: string): Limits {
  return {
    ...limitsOfFilter(entry.tools),
    off: entry.disabled && `it is turned off in ${file}`,
    lost: lostLimits.map((key) => `its "${key}" in ${file} may be a limit, and repomux cannot apply it`),
  };
}

function readSettings(file: string): Fields | Failure {
  try {
    const settings = parseClientFile(file) ?? {};
    // opencode also takes an agent's settings from the top of a Markdown file.
    return extname(file) === ".md" ? { agent: { [basename(file, ".md")]: settings } } : settings;
  } catch (error) {
    if (error instanceof Failure) return error;
    throw error;
  }
}
