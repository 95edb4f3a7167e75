/** A seeded generator of numbers in [0, 1). */
export function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** Words that no stemmer or stop list touches. */
export const VOCABULARY = Array.from({ length: 200 }, (_, i) => `w${i}`);

/** Text whose early words are far commoner than its late ones. */
export function randomText(random: () => number, length: number) {
  return Array.from({ length }, () => VOCABULARY[Math.floor(random() ** 3 * VOCABULARY.length)]).join(' ');
}

export function randomDocuments(count: number, seed = 1, length = 12) {
  const random = seeded(seed);
  return Array.from({ length: count }, (_, i) => ({
    id: `d${i}`,
    title: randomText(random, Math.floor(random() * 4)),
    text: randomText(random, 1 + Math.floor(random() * length)),
    lot: random(),
  }));
}
