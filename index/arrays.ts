type NumberArray = Uint8Array | Int32Array | Float32Array | Float64Array;

/** The array itself if it has `length` elements, or else a copy with room to spare. */
export function withRoom<T extends NumberArray>(array: T, length: number): T {
  if (length <= array.length) return array;
  const larger = new (array.constructor as new (length: number) => T)(Math.max(length, Math.ceil(array.length * 1.5)));
  larger.set(array);
  return larger;
}

/** The first place, from `start` on, at which an ascending array is at least `value`. */
export function lowerBound(sorted: Int32Array, value: number, start = 0): number {
  let low = start;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function bytesOf(array: ArrayBufferView): Buffer {
  return Buffer.from(array.buffer, array.byteOffset, array.byteLength);
}

/** A long run of items, a thousand at a time. */
export function* pagesOf<T>(items: Iterable<T>): Generator<T[]> {
  let page: T[] = [];
  for (const item of items) {
    if (page.push(item) < 1000) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}
