/** A value at the end of a path through objects and lists. */
export type Leaf = string | number | boolean;

/**
 * The values at a dotted, lower-case path in a JSON value. Lists are flattened, names match in any case, and a name
 * may itself hold dots, as the columns of a flattened table do.
 */
export function valuesAt(value: unknown, path: string | undefined, found: Leaf[] = []): Leaf[] {
  if (Array.isArray(value)) {
    for (const item of value) valuesAt(item, path, found);
  } else if (typeof value !== 'object') {
    if (path === undefined) found.push(value as Leaf);
  } else if (value !== null && path !== undefined) {
    for (const key of Object.keys(value)) {
      const name = key.toLowerCase();
      if (!path.startsWith(name)) continue;
      const child = (value as Record<string, unknown>)[key];
      if (path.length === name.length) valuesAt(child, undefined, found);
      else if (path[name.length] === '.') valuesAt(child, path.slice(name.length + 1), found);
    }
  }
  return found;
}

/**
 * Visits every path in a JSON value that ends in a leaf, or in a null or an empty list, which have none.
 * False if it nests too deeply.
 */
export function visitPaths(
  value: unknown,
  visit: (path: string, leaf?: Leaf) => void,
  depthLeft: number,
  prefix?: string,
): boolean {
  if (typeof value !== 'object' || value === null || (Array.isArray(value) && value.length === 0)) {
    if (prefix !== undefined) visit(prefix, typeof value === 'object' ? undefined : (value as Leaf));
    return true;
  }
  if (depthLeft === 0) return false;
  if (Array.isArray(value)) return value.every((item) => visitPaths(item, visit, depthLeft - 1, prefix));
  return Object.entries(value).every(([key, child]) =>
    visitPaths(
      child,
      visit,
      depthLeft - 1,
      prefix === undefined ? key.toLowerCase() : `${prefix}.${key.toLowerCase()}`,
    ),
  );
}
