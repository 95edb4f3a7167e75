const CAPACITY = 200_000;
const LONGEST_KEY = 64;

/** Caches a function of a word. A full cache starts again, which is far cheaper per hit than keeping an order. */
export function memoize<T>(compute: (word: string) => T): (word: string) => T {
  const cache = new Map<string, T>();
  return (word) => {
    const known = cache.get(word);
    if (known !== undefined) return known;
    if (word.length > LONGEST_KEY) return compute(word);
    if (cache.size >= CAPACITY) cache.clear();
    // A substring keeps its whole source alive; joining makes a copy that does not.
    const key = word.length < 13 ? word : word.split('').join('');
    const value = compute(key);
    cache.set(key, value);
    return value;
  };
}
