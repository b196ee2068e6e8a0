// The certificate authorities that an environment adds to Node's own. Node reads only NODE_EXTRA_CA_CERTS, as it starts.
import { X509Certificate } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { Failure, messageOf } from "./failure.js";

const VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Whether a variable says how to reach other machines: through which proxy, or trusting whom. */
export function isNetworkVariable(name: string): boolean {
  return VARIABLES.includes(name) || /^(HTTPS?|ALL|NO)_PROXY$/i.test(name);
}

/** As PEM. `authorityProblems` reports the variables that add none. */
export function extraAuthorities(env: NodeJS.ProcessEnv): Set<string> {
  return new Set(VARIABLES.flatMap((name) => [...certificatesIn(env[name] ?? "", [])]));
}

/** A sentence for each variable that is set, and has no effect. */
export function authorityProblems(env: NodeJS.ProcessEnv): string[] {
  return VARIABLES.flatMap((name) => {
    const value = env[name];
    if (!value) return [];
    const errors: string[] = [];
    for (const pem of certificatesIn(value, errors)) if (asPem(pem)) return [];
    return `${name} has no effect: ${errors[0] ?? `${value} holds no certificate`}.`;
  });
}

/** What to do about a certificate that is not trusted in this environment. */
export function trustHint(env: NodeJS.ProcessEnv): string {
  const problems = authorityProblems(env);
  const tried = VARIABLES.filter((name) => env[name]).join(" and ");
  const state = problems.length > 0 ? problems : tried ? [`The authorities in ${tried} were tried.`] : [];
  const fix = `For a private authority, set SSL_CERT_FILE or NODE_EXTRA_CA_CERTS in the secrets file or the config's top-level "env"`;
  return [...state, fix].join(" ");
}

/** Each path of a list is a file or a folder of files. */
function* certificatesIn(paths: string, errors: string[]): Generator<string> {
  for (const written of paths.split(delimiter).filter(Boolean)) {
    const path = written.replace(/^~(?=\/)/, homedir);
    const files = attempt(errors, () => {
      // The master, the workers and the commands each run in another folder.
      if (!isAbsolute(path)) throw new Failure(`${path} is not an absolute path`);
      return statSync(path).isDirectory() ? readdirSync(path).map((name) => join(path, name)) : [path];
    });
    for (const file of files ?? []) {
      const bytes = attempt(errors, () => statSync(file).isFile() && readFileSync(file));
      if (bytes) yield* bytes.toString().match(PEM_CERTIFICATE) ?? asPem(bytes) ?? [];
    }
  }
}

/** Also reads DER, in which Windows exports a certificate. */
function asPem(certificate: string | Buffer): [string] | undefined {
  return attempt([], () => [new X509Certificate(certificate).toString()]);
}

function attempt<T>(errors: string[], work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    errors.push(messageOf(error));
    return undefined;
  }
}
