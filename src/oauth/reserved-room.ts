// A refresh spends the stored token, so its successor must fit on a full disk too. A login's file therefore ends in
// spaces, which JSON ignores, and whose blocks nothing else can take.
import { closeSync, existsSync, fstatSync, fsyncSync, openSync, readFileSync, writeSync } from "node:fs";
import { writeAtomically } from "../state/state-files.js";
import { isDiskFull } from "../util/failure.js";

/** Twice what most servers take as all of a request's headers. */
const RESERVED_BYTES = 32 * 1024;
/** A successor is about as long as the token that it replaces. */
const LEAST_ROOM_BYTES = 1024;

/** Replaces the file, or on a full disk overwrites it in place. */
export function writeWithRoom(file: string, json: string): void {
  try {
    writeAtomically(file, json + " ".repeat(RESERVED_BYTES));
  } catch (error) {
    if (!isDiskFull(error) || !existsSync(file)) throw error;
    inPlace(file, (descriptor) => {
      const { size } = fstatSync(descriptor);
      const content = Buffer.alloc(Math.max(size, Buffer.byteLength(json)), " ");
      // The file grows first, so that the old content stays whole if it cannot.
      writeAt(descriptor, size, content.subarray(size));
      content.write(json);
      writeAt(descriptor, 0, content);
    });
  }
}

/** Throws unless the file can take a successor. It writes, since a copy-on-write file system may refuse even that. */
export function ensureRoom(file: string): void {
  inPlace(file, (descriptor) => {
    const end = Buffer.byteLength(readFileSync(descriptor, "utf8").trimEnd());
    writeAt(descriptor, end, Buffer.alloc(LEAST_ROOM_BYTES, " "));
  });
}

function inPlace(file: string, change: (descriptor: number) => void): void {
  const descriptor = openSync(file, "r+");
  try {
    change(descriptor);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function writeAt(descriptor: number, position: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) {
    done += writeSync(descriptor, bytes, done, bytes.length - done, position + done);
  }
}
