// Boots a real systemd under QEMU, with no network, and runs guest/scenario.mjs in it against the packed package.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { baseImage } from "./base-image.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const TIMEOUT_MS = 90 * 60_000;
/** The guest installs this commit first, and upgrades from it. */
const LAST_RELEASE = "f3057ab";

if (process.platform !== "linux" || process.arch !== "x64")
  throw new Error("The VM test needs x64 Linux, since the guest runs a copy of this Node.");
const image = baseImage();
const folder = mkdtempSync(join(tmpdir(), "repomux-vm-"));
const consoleLog = join(folder, "console.log");
const hasPassed = await runGuest(buildPayload());
if (hasPassed) rmSync(folder, { recursive: true });
else console.error(`The VM test failed. The guest's console is in ${consoleLog}`);
process.exitCode = hasPassed ? 0 : 1;

/** The guest's second disk: Node, the last release as installed, this version and a next one, and the scenario. */
function buildPayload() {
  const payload = join(folder, "payload");
  const installed = join(payload, "node_modules/repomux");
  mkdirSync(payload);
  install(ROOT, payload);
  cpSync(process.execPath, join(payload, "bin/node"));
  cpSync(join(ROOT, "test/vm/guest"), payload, { recursive: true });
  cpSync(join(ROOT, "test/fixtures/servers/probe.mjs"), join(payload, "probe.mjs"));

  run(payload, "cp", "-a", installed, "next");
  const manifest = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  writeFileSync(join(payload, "next/package.json"), JSON.stringify({ ...manifest, version: "99.0.0" }));
  renameSync(installed, join(payload, "current"));
  renameSync(installLastRelease(join(payload, "release")), installed);
  run(folder, "mke2fs", "-q", "-t", "ext4", "-d", payload, `${payload}.img`, "1G");
  rmSync(payload, { recursive: true });
  return `${payload}.img`;
}

/** Builds it from this repository's history, and returns the package, with a link to its own dependencies. */
function installLastRelease(prefix) {
  const source = join(folder, "release");
  run(folder, "git", "clone", "--quiet", "--no-checkout", ROOT, source);
  run(source, "git", "checkout", "--quiet", LAST_RELEASE);
  run(source, "npm", "ci", "--prefer-offline");
  install(source, prefix);
  const installed = join(prefix, "node_modules/repomux");
  symlinkSync("/payload/release/node_modules", join(installed, "node_modules"));
  return installed;
}

/** Not --global, which nests the dependencies: the service would copy them, and that takes the guest minutes. */
function install(source, prefix) {
  const tarball = run(source, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", folder);
  run(
    folder,
    "npm",
    "install",
    "--prefer-offline",
    "--ignore-scripts",
    "--prefix",
    prefix,
    `./${tarball.split("\n").at(-1)}`,
  );
}

function run(cwd, command, ...args) {
  return execFileSync(command, args, { cwd, encoding: "utf8" }).trim();
}

/** The guest reports on its second serial port, and powers off when it is done. */
async function runGuest(payload) {
  const options = {
    "-m": "2048",
    "-smp": "1",
    "-nic": "none",
    "-display": "none",
    "-kernel": image.kernel,
    "-initrd": image.initrd,
    "-append": "root=/dev/vda rw console=ttyS0 mitigations=off panic=1",
  };
  const disks = [image.disk, payload].flatMap((file) => ["-drive", `file=${file},format=raw,if=virtio,snapshot=on`]);
  const serialPorts = ["-serial", `file:${consoleLog}`, "-serial", "stdio"];
  const qemu = spawn("qemu-system-x86_64", [...Object.entries(options).flat(), ...disks, ...serialPorts], {
    stdio: ["ignore", "pipe", "inherit"],
    timeout: TIMEOUT_MS,
  });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => qemu.kill());
  let hasPassed = false;
  createInterface({ input: qemu.stdout }).on("line", (line) => {
    console.log(line);
    hasPassed ||= line.trim() === "All steps passed.";
  });
  await once(qemu, "close");
  return hasPassed;
}
