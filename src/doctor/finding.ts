export type Finding = { level: "ok"; message: string } | { level: "warning" | "error"; message: string; fix: string };

export const ok = (message: string): Finding => ({ level: "ok", message });
/** Something works, but poorly or not for long. */
export const warning = (message: string, fix: string): Finding => ({ level: "warning", message, fix });
/** Something that is configured does not work, or a secret is exposed. */
export const error = (message: string, fix: string): Finding => ({ level: "error", message, fix });

export function problemsOrOk(problems: Finding[], message: string): Finding[] {
  return problems.length > 0 ? problems : [ok(message)];
}
