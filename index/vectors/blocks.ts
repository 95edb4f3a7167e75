import { crc32 } from 'node:zlib';
import { bytesOf } from '../arrays.js';
import type { Store } from '../store.js';
import { quantize } from './arithmetic.js';

/*
 * A stored vector is a byte a dimension, and the float32 that scales it back. That is a quarter of the size, and
 * moves a cosine by about 0.0004. A block holds one commit's vectors: each document's count of passages as an
 * int32, and then the vectors in order.
 */

const SCALE_BYTES = 4;

/** The bytes that one vector takes. The scale comes first, and is kept aligned. */
export function strideOf(dimension: number): number {
  return SCALE_BYTES + Math.ceil(dimension / 4) * 4;
}

/** A document's passage vectors in stored form. */
export function pack(vectors: Float32Array[]): Uint8Array {
  const stride = strideOf(vectors[0].length);
  const bytes = new Int8Array(vectors.length * stride);
  const floats = new Float32Array(bytes.buffer);
  for (const [i, vector] of vectors.entries()) {
    if (!vector.every(Number.isFinite)) throw new RangeError('The model gave a vector that is not finite.');
    floats[(i * stride) / 4] = quantize(vector, 127, bytes.subarray(i * stride + SCALE_BYTES));
  }
  return bytesOf(bytes);
}

/** The bytes of each of a document's packed vectors, without their scales. */
export function passagesIn(packed: Uint8Array, dimension: number): Int8Array[] {
  const stride = strideOf(dimension);
  return Array.from(
    { length: packed.length / stride },
    (_, i) => new Int8Array(packed.buffer, packed.byteOffset + i * stride + SCALE_BYTES, dimension),
  );
}

export function writeBlock(store: Store, firstDoc: number, packed: Uint8Array[], dimension: number): void {
  const counts = Int32Array.from(packed, ({ length }) => length / strideOf(dimension));
  const block = Buffer.concat([bytesOf(counts), ...packed]);
  store.sql('INSERT INTO vectors VALUES (?, ?, ?, ?)').run(firstDoc, counts.length, crc32(block), block);
}

export interface Block {
  firstDoc: number;
  counts: Int32Array;
  vectors: Uint8Array;
}

/** The blocks of the documents from `firstDoc` on. Each is valid until the next is taken. */
export function* readBlocks(store: Store, firstDoc: number): Generator<Block> {
  const rows = store.paged<{ key: number; documents: number; checksum: number; block: Buffer }>(
    'SELECT firstDoc AS key, documents, checksum, block FROM vectors WHERE firstDoc > ? ORDER BY firstDoc',
    firstDoc - 1,
  );
  for (const { key, documents, checksum, block } of rows) {
    store.verified(block, checksum, 'a block of vectors');
    const counts = new Int32Array(new Uint8Array(block.subarray(0, documents * 4)).buffer);
    yield { firstDoc: key, counts, vectors: block.subarray(documents * 4) };
    // Left to the collector, a large index's blocks pile up by tens of megabytes, which the process then keeps.
    (block.buffer as ArrayBuffer).transfer(0);
  }
}
