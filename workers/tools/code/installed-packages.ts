// The one exception to what is served: the source of an installed package, where a language server points into it.
import { realpath } from "node:fs/promises";
import { relative, resolve } from "node:path";
import { isWithin } from "../../../src/util/paths.js";
import { languageOf } from "../../symbols/languages.js";
import type { ToolContext } from "../context.js";
import { forbiddenIn } from "./ignored.js";

/** Where package managers put packages. A dot folder there, such as node_modules/.cache, is not one. */
const PACKAGE_FOLDERS = [
  "node_modules",
  "(site|dist)-packages",
  "lib/python3\\.\\d+",
  "pkg/mod/[^@]+@v[^/]+",
  "registry/src/[^/]+-[0-9a-f]{16}",
  "\\.cargo/git/checkouts",
  "lib/rustlib/src",
  "gems/[^/]+-\\d[^/]*",
  "\\.\\./usr/(local/)?include",
];
const IN_PACKAGE = new RegExp(`/(${PACKAGE_FOLDERS.join("|")})(/[^./][^/]*)+$`);

/** The file's real path if it is source code in a package: relative to the checkout if it is inside, else absolute. */
export async function packageFileAt(context: ToolContext, path: string): Promise<string | undefined> {
  const { checkout } = context;
  const real = await realpath(resolve(checkout, path)).catch(() => undefined);
  if (!real || !languageOf(real)) return undefined;
  // The folders that hold the checkout itself make no package of its neighbours.
  const fromCheckout = relative(checkout, real);
  if (!IN_PACKAGE.test(`/${fromCheckout}`) || (await forbiddenIn(context))(fromCheckout)) return undefined;
  return isWithin(real, checkout) ? fromCheckout : real;
}
