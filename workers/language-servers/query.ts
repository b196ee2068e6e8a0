// What the code tools ask of a language server, and what they get.
import type { Cancellation } from "../../src/util/cancellation.js";

export type QueryKind = "references" | "definition";

export interface Position {
  /** Relative to the checkout. */
  path: string;
  /** Counts from 1. */
  line: number;
  /** Counts UTF-16 code units from 0, as both JavaScript and the protocol do. */
  column: number;
}

export interface FileVersion {
  id: string;
  /** False while the file is so fresh that it could change again and keep its id. */
  isSettled: boolean;
}

export interface Query {
  kind: QueryKind;
  position: Position;
  /** The files that may hold the answer, most important first. */
  relatedPaths: string[];
  /** For references: every place in those files that has the symbol's name. */
  candidates: Position[];
  /** Every served file of the checkout, by path. */
  versions: Map<string, FileVersion>;
  /** The files and folders that git ignores. */
  ignored: string[];
  read(path: string): string | undefined;
  cancellation: Cancellation;
  /** On the awake clock. */
  deadline: number;
}

export interface QueryResult {
  /** These may lie in ignored files, or outside the checkout. */
  positions: Position[];
  /** The candidates of which the server could not say what they refer to. */
  unresolved: Position[];
  /** A definition's type and doc comment, as Markdown. Empty for references. */
  hover: string;
}
