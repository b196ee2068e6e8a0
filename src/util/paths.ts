/** Whether `path` is the folder or lies in it. Both are absolute and normalised. */
export function isWithin(path: string, folder: string): boolean {
  return folder === "/" || `${path}/`.startsWith(`${folder}/`);
}
