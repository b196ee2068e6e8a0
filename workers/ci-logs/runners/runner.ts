/** A CI system whose log marks where steps start and which of them failed. */
export interface Runner {
  /** Matches a cleaned line that only this runner writes. The first runner to be seen owns the log. */
  signature: RegExp;
  /** A reader for one log. It is given each line, cleaned and as it was written. */
  reader(): (text: string, raw: string) => Mark | undefined;
}

/** What a line of the runner's own means. */
export type Mark = StartMark | FailureMark | typeof BOOKKEEPING;

interface StartMark {
  kind: "start";
  name: string;
  command?: string;
  /** The step runs after a failure too, so a verdict that follows is not about it. */
  isCleanup?: boolean;
  /** The previous step's last output, which had no line end. */
  lastOutput?: string;
}

/** Says that the latest step other than a cleanup failed. Without an exit code, the line is taken to say why. */
interface FailureMark {
  kind: "failure";
  exitCode?: number;
  /** Names the step, in a line that says nothing else. */
  name?: string;
  /** More of the step's output may follow. */
  continues?: boolean;
}

export const BOOKKEEPING = { kind: "bookkeeping" } as const;

export function failure(exitCode: string | undefined): FailureMark {
  return { kind: "failure", exitCode: exitCode === undefined ? undefined : Number(exitCode) };
}

export function commandStart(command: string): StartMark {
  return { kind: "start", name: command, command };
}
