const MEBIBYTE = 1024 * 1024;

export const MOST_REQUEST_BYTES = 16 * MEBIBYTE;
export const DEEPEST_REQUEST = 200;
export const MOST_SERVER_MESSAGE_BYTES = 64 * MEBIBYTE;
export const MOST_RUNNING_CALLS = 256;
export const MOST_WAITING_CALLS = 1024;
export const DEFAULT_STALLED_WRITE_SECONDS = 120;

/** Some clients move a larger answer to a file, or cut its middle out. */
export const MOST_ANSWER_BYTES = 8192;
/** Built-in tools return within 50 s, since many clients give up at 60 s whatever progress is sent. */
export const BUILTIN_DEADLINE_MS = 49_000;
/** Progress and log messages for a peer that is this far behind are dropped. */
export const MOST_NOTIFICATION_BACKLOG = 4 * MEBIBYTE;
