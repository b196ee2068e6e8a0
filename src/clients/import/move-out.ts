import { isDeepStrictEqual } from "node:util";
import type { Locations } from "../../state/locations.js";
import { Failure } from "../../util/failure.js";
import { syntaxOf } from "../config-files/document.js";
import { type ClientFileEdit, editClientFile } from "../config-files/edit-file.js";
import { type ClientServer, serversIn } from "../config-files/servers.js";
import { clientOfFile } from "../config-files/table.js";

/** Takes entries out of a client's file. The backup has a name of its own, so that no later one replaces it. */
export function moveOut(locations: Locations, file: string, servers: ClientServer[]): Promise<ClientFileEdit> {
  const time = new Date().toISOString().replace(/[-:.]/g, "");
  const label = `${clientOfFile(file)?.name ?? "file"}.before-move-${time}`;
  return editClientFile(locations, file, { label }, (_file, text) => {
    const { parse, remove } = syntaxOf(file);
    const present = serversIn(parse(file, text), file);
    return servers.reduce((edited, { name, keyPath = [], entry }) => {
      if (!present.some((now) => isDeepStrictEqual([now.keyPath, now.entry], [keyPath, entry])))
        throw new Failure(`"${name}" has changed in ${file} since it was imported, so that file was left alone.`);
      return remove(file, edited, keyPath);
    }, text);
  });
}
