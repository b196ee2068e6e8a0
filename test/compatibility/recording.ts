// Copies files between a home and a release's folder, where placeholders stand for paths, ports and deadlines.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Installation } from "./installation.js";

export const RELEASES = fileURLToPath(new URL("releases", import.meta.url));
const DAY_MS = 24 * 3600_000;

export function filesIn(folder) {
  return readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort();
}

/** `files` are relative to the home. */
export function save(box, files, folder) {
  for (const file of files) {
    const target = join(folder, withPlaceholders(box, file));
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, withPlaceholders(box, readFileSync(box.path(file), "utf8")));
  }
}

/** Returns the paths that it wrote. */
export function restore(box, folder, files = filesIn(folder)) {
  return files.map((file) =>
    box.write(onThisPlatform(filled(box, file)), filled(box, readFileSync(join(folder, file), "utf8")), 0o600),
  );
}

/** Saves the OAuth provider's side of a login. Without `exp`, a record never expires. */
export function saveProvider(box, release) {
  const records = [...box.providerRecords]
    .filter(([key]) => /^(Client|Grant|AccessToken|RefreshToken):/.test(key))
    .map(([key, { exp: _, ...record }]) => [key, record]);
  const text = JSON.stringify(Object.fromEntries(records), null, 2);
  writeFileSync(join(release, "provider.json"), `${withPlaceholders(box, text)}\n`);
}

/** A machine as `release` left it, with today's command installed. */
export async function upgradedFrom(release) {
  const box = await new Installation().prepare();
  restore(box, join(release, "home"));
  const providerFile = join(release, "provider.json");
  const records = existsSync(providerFile) ? JSON.parse(filled(box, readFileSync(providerFile, "utf8"))) : {};
  for (const [key, record] of Object.entries(records)) box.providerRecords.set(key, record);
  return box;
}

function filled(box, text) {
  const values = { ...box.placeholders, NOW: Date.now(), TOMORROW: Date.now() + DAY_MS };
  return text.replace(/__([A-Z]+(?:_[A-Z]+)*)__/g, (whole, name) => values[name] ?? whole);
}

/** Releases are recorded on Linux, and two clients keep their files elsewhere on macOS. */
function onThisPlatform(file) {
  const isMac = process.platform === "darwin";
  return isMac ? file.replace(/^\.config(?=\/(Code|Claude)\/)/, "Library/Application Support") : file;
}

function withPlaceholders(box, original) {
  let text = original;
  for (const [name, value] of Object.entries(box.placeholders)) text = text.replaceAll(value, `__${name}__`);
  return (
    text
      .replace(/(?<="(expiresAt|refreshAt)":)\d+/g, "__TOMORROW__")
      .replace(/(?<="sentAt":)\d+/g, "__NOW__")
      // No machine has this boot id, so no gateway takes the recorded pids for its own leftovers and kills them.
      .replace(/(?<="boot":")[^"]*/g, "an-earlier-boot")
  );
}
