/** An expected failure. Its message is for the user: it names the cause and, where there is one, the fix. */
export class Failure extends Error {}

/** The user's command line or config is wrong, so trying again unchanged cannot help. */
export class UsageFailure extends Failure {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

export function isDiskFull(error: unknown): boolean {
  return codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT";
}
