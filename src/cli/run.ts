import { CommanderError } from "commander";
import { codeOf, Failure, isDiskFull, messageOf, UsageFailure } from "../util/failure.js";
import { createProgram } from "./program.js";
import { printError } from "./terminal.js";

const EXIT_FAILURE = 1;
const EXIT_USAGE = 2;

/** Runs the command that the process was started with, and turns its failure into a message and an exit code. */
export async function runCommandLine(): Promise<void> {
  // A closed stdout is not a failure: a reader such as `head` closes the pipe when it has enough.
  const exitOnClosedPipe = (error: Error) => codeOf(error) === "EPIPE" && process.exit();
  if (!process.argv.includes("serve")) process.stdout.on("error", exitOnClosedPipe);

  try {
    await createProgram().parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE;
      return;
    }
    printError(describe(error));
    // Exit explicitly, because a gateway that failed to start may have timers and children that keep the process alive.
    process.stderr.write("", () => process.exit(error instanceof UsageFailure ? EXIT_USAGE : EXIT_FAILURE));
  }
}

/** Only a bug gets a stack trace. */
function describe(error: unknown): string {
  if (error instanceof Failure) return error.message;
  if (isDiskFull(error))
    return `The disk is full (${messageOf(error)}). Free some space, or set REPOMUX_STATE_DIR to a folder on another disk.`;
  return `${error instanceof Error ? error.stack : error}`;
}
