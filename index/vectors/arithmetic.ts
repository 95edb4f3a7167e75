/** Rounds values to integers within ±limit, writes them to `out`, and returns the size of one step. */
export function quantize(values: Float32Array, limit: number, out: Int8Array): number {
  let largest = 1e-12;
  for (let i = 0; i < values.length; i++) largest = Math.max(largest, Math.abs(values[i]));
  const step = largest / limit;
  for (let i = 0; i < values.length; i++) out[i] = Math.floor(values[i] / step + 0.5);
  return step;
}

/** A vector's direction, in a byte a dimension. */
export function asBytes(vector: Float32Array): Int8Array {
  const bytes = new Int8Array(vector.length);
  quantize(vector, 127, bytes);
  return bytes;
}

/** Scales a vector to unit length, in place. */
export function normalize(vector: Float32Array): Float32Array {
  let squares = 0;
  for (let i = 0; i < vector.length; i++) squares += vector[i] * vector[i];
  const factor = squares > 0 ? 1 / Math.sqrt(squares) : 0;
  for (let i = 0; i < vector.length; i++) vector[i] *= factor;
  return vector;
}

/** The unit vector along a weighted sum of vectors. */
export function combine(vectors: Float32Array[], weights: number[] = vectors.map(() => 1)): Float32Array {
  const sum = new Float32Array(vectors[0].length);
  for (const [n, vector] of vectors.entries()) {
    const weight = weights[n];
    for (let i = 0; i < sum.length; i++) sum[i] += weight * vector[i];
  }
  return normalize(sum);
}

export function dot(a: Float32Array, b: Float32Array): number {
  return a.reduce((sum, value, i) => sum + value * b[i], 0);
}
