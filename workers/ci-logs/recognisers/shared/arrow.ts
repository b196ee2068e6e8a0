import type { LineCursor } from "../../lines/cursor.js";
import { locationIn } from "../../lines/locations.js";

/** The position under a diagnostic's first line, as rustc writes it: `--> file:line:column`. */
export function arrowUnder(cursor: LineCursor) {
  const [at] = cursor.after(() => false, 1);
  const location = at?.body.startsWith("--> ") ? locationIn(at.body) : undefined;
  return location && { ...location, at };
}
