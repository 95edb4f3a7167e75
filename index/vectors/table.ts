import { withRoom } from '../arrays.js';
import { combine, normalize } from './arithmetic.js';
import { type Block, strideOf } from './blocks.js';

/** Vectors are held in pages, so that growing copies nothing and no array nears the engine's size limit. */
const PAGE_BITS = 10;
const PAGE_MASK = (1 << PAGE_BITS) - 1;

/** Every stored passage vector in memory, by label. A document's labels are consecutive. */
export class VectorTable {
  docs = 0;
  labels = 0;
  private firstLabels = new Int32Array(1);
  private owners = new Int32Array(0);
  private readonly pages: Int8Array[] = [];
  /** The same pages, four bytes at a time, and for reading the scales. */
  private readonly words: Int32Array[] = [];
  private readonly floats: Float32Array[] = [];
  private readonly stride: number;

  constructor(readonly dimension: number) {
    this.stride = strideOf(dimension);
  }

  append({ counts, vectors }: Omit<Block, 'firstDoc'>): void {
    const { stride } = this;
    const first = this.labels;
    this.firstLabels = withRoom(this.firstLabels, this.docs + counts.length + 1);
    this.owners = withRoom(this.owners, first + vectors.length / stride);
    for (const count of counts) {
      for (let i = 0; i < count; i++) this.owners[this.labels++] = this.docs;
      this.firstLabels[++this.docs] = this.labels;
    }
    const signed = new Int8Array(vectors.buffer, vectors.byteOffset, vectors.length);
    for (let label = first; label < this.labels; label = (label | PAGE_MASK) + 1) {
      if ((label & PAGE_MASK) === 0) {
        this.pages.push(new Int8Array(stride << PAGE_BITS));
        this.words.push(new Int32Array(this.pages[label >> PAGE_BITS].buffer));
        this.floats.push(new Float32Array(this.pages[label >> PAGE_BITS].buffer));
      }
      const part = signed.subarray((label - first) * stride, ((label | PAGE_MASK) + 1 - first) * stride);
      this.pages[label >> PAGE_BITS].set(part, (label & PAGE_MASK) * stride);
    }
  }

  docOf(label: number): number {
    return this.owners[label];
  }

  firstLabel(doc: number): number {
    return this.firstLabels[doc];
  }

  dot(query: Float32Array, label: number): number {
    const words = this.words[label >> PAGE_BITS];
    const start = ((label & PAGE_MASK) * this.stride) >> 2;
    // Four bytes are read at once, into four sums, so that each addition need not wait for the one before.
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    let i = 0;
    let at = start + 1;
    for (const end = query.length - 3; i < end; i += 4) {
      const word = words[at++];
      a += query[i] * ((word << 24) >> 24);
      b += query[i + 1] * ((word << 16) >> 24);
      c += query[i + 2] * ((word << 8) >> 24);
      d += query[i + 3] * (word >> 24);
    }
    for (let shift = 24; i < query.length; i++, shift -= 8) a += query[i] * ((words[at] << shift) >> 24);
    return (a + b + c + d) * this.floats[label >> PAGE_BITS][start];
  }

  /** A document's score: the cosine of its best passage. */
  score(query: Float32Array, doc: number): number {
    let score = Number.NEGATIVE_INFINITY;
    for (let label = this.firstLabels[doc]; label < this.firstLabels[doc + 1]; label++) {
      score = Math.max(score, this.dot(query, label));
    }
    return score;
  }

  scores(query: Float32Array, docs: number[]): Float64Array {
    const scores = new Float64Array(docs.length);
    for (let i = 0; i < docs.length; i++) scores[i] = this.score(query, docs[i]);
    return scores;
  }

  /** Which of a document's passages, counting from 0, is nearest to the query. */
  bestPassage(query: Float32Array, doc: number): number {
    if (this.firstLabels[doc + 1] - this.firstLabels[doc] === 1) return 0;
    const best = this.score(query, doc);
    let label = this.firstLabels[doc];
    while (this.dot(query, label) < best) label++;
    return label - this.firstLabels[doc];
  }

  /** What a document is about, as a query sees it: its first passage and its nearest one, together. */
  gist(query: Float32Array, doc: number): Float32Array {
    const [first, best] = [this.firstLabels[doc], this.bestPassage(query, doc)];
    return best === 0 ? normalize(this.vector(first)) : combine([this.vector(first), this.vector(first + best)]);
  }

  vector(label: number): Float32Array {
    const start = (label & PAGE_MASK) * this.stride;
    const scale = this.floats[label >> PAGE_BITS][start >> 2];
    const vector = new Float32Array(this.pages[label >> PAGE_BITS].subarray(start + 4, start + 4 + this.dimension));
    for (let i = 0; i < vector.length; i++) vector[i] *= scale;
    return vector;
  }

  labelsOf(doc: number): number[] {
    const first = this.firstLabels[doc];
    return Array.from({ length: this.firstLabels[doc + 1] - first }, (_, i) => first + i);
  }

  /** A document's vectors as they are stored. */
  packed(doc: number): Uint8Array {
    return Buffer.concat(this.labelsOf(doc).map((label) => this.bytes(label)));
  }

  /** The scale and the first few dimensions are enough to tell vectors apart. */
  hash(label: number): number {
    const page = this.pages[label >> PAGE_BITS];
    const start = (label & PAGE_MASK) * this.stride;
    let hash = 0;
    for (let i = 0; i < 8; i++) hash = Math.imul(hash ^ page[start + i], 0x01000193);
    return hash ^ (hash >>> 16);
  }

  same(a: number, b: number): boolean {
    return this.hash(a) === this.hash(b) && Buffer.compare(this.bytes(a), this.bytes(b)) === 0;
  }

  private bytes(label: number): Uint8Array {
    return new Uint8Array(this.pages[label >> PAGE_BITS].buffer, (label & PAGE_MASK) * this.stride, this.stride);
  }
}
