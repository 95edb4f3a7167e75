import seedrandom from 'seedrandom';

/** Uniform on [0, 1). */
export type Random = () => number;

/** A stream that depends on its key alone, so a run that resumes draws what it would have drawn. */
export function randomFor(...key: (string | number)[]): Random {
  return seedrandom.alea(key.join());
}

/** Up to `count` of the items, in random order (Fisher and Yates). */
export function sample<T>(items: Iterable<T>, count: number, random: Random): T[] {
  const pool = [...items];
  const size = Math.min(count, pool.length);
  for (let i = 0; i < size; i++) {
    const j = i + Math.floor(random() * (pool.length - i));
    [pool[i], pool[j]] = [pool[j], pool[i]];
  }
  return pool.slice(0, size);
}

/** The example at each position of a run, which takes them in a new order in each epoch. */
export function epochOrder(size: number, seed: number): (position: number) => number {
  let epoch = -1;
  let order: number[] = [];
  return (position) => {
    if (Math.floor(position / size) !== epoch) {
      epoch = Math.floor(position / size);
      order = sample(Array(size).keys(), size, randomFor(seed, 'epoch', epoch));
    }
    return order[position % size];
  };
}
