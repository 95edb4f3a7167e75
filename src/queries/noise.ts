import type { Random } from '../training/random.js';

/** The chance that a piece is hidden, or that a gap gets one. */
const RATE = 0.15;

/** A query's pieces with [MASK] in some places. */
export interface Masked {
  pieces: number[];
  /** Where, and what stood there, if anything did. */
  holes: { at: number; was?: number }[];
}

/** BERT's and ELECTRA's noise. With `always`, a query that would have come through whole loses one piece. */
export function hidden(pieces: number[], mask: number, random: Random, always = false): Masked {
  const chosen = [...pieces.keys()].filter(() => random() < RATE);
  if (always && chosen.length === 0 && pieces.length > 0) chosen.push(Math.floor(random() * pieces.length));
  return {
    pieces: pieces.map((piece, at) => (chosen.includes(at) ? mask : piece)),
    holes: chosen.map((at) => ({ at, was: pieces[at] })),
  };
}

/** ETC's: each of the n + 1 gaps may get a [MASK], and the query's own pieces all stay. */
export function extended(pieces: number[], mask: number, random: Random): Masked {
  const masked: Masked = { pieces: [], holes: [] };
  for (let gap = 0; gap <= pieces.length; gap++) {
    if (random() < RATE) masked.holes.push({ at: masked.pieces.push(mask) - 1 });
    if (gap < pieces.length) masked.pieces.push(pieces[gap]);
  }
  return masked;
}
