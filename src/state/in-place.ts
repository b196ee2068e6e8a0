// Writes JSON into the blocks that a file already has, which works on a full disk and in a read-only folder.
// What is not needed of the file is filled with spaces, which JSON ignores.
import { closeSync, constants, fsyncSync, openSync, readFileSync, writeSync } from "node:fs";

export function overwrite(file: string, json: string): void {
  inPlace(file, (descriptor, end) => {
    const content = Buffer.alloc(Math.max(end, Buffer.byteLength(json)) + 1, " ");
    // The end is written first, so that the old text stays whole if the new one does not fit.
    writeAt(descriptor, end, content.subarray(end));
    content.write(json);
    writeAt(descriptor, 0, content);
  });
}

/** Throws unless the text can grow by `bytes`. It writes, since a copy-on-write file system may refuse even that. */
export function reserveRoom(file: string, bytes: number): void {
  inPlace(file, (descriptor, end) => writeAt(descriptor, end, Buffer.alloc(bytes, " ")));
}

function inPlace(file: string, change: (descriptor: number, endOfText: number) => void): void {
  const descriptor = openSync(file, constants.O_RDWR | constants.O_CREAT, 0o600);
  try {
    change(descriptor, Buffer.byteLength(readFileSync(descriptor, "utf8").trimEnd()));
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
