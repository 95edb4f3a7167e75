import { logSoftmax } from '../metrics/arithmetic.js';
import { SPELLING_DECODER } from '../model/heads.js';
import { WORD_EMBEDDINGS } from '../model/network.js';
import type { Tensor } from '../model/safetensors.js';
import type { Rater } from '../search/mending.js';
import type { PieceTokenizer } from '../text/pieces.js';
import { editCost } from '../text/spelling/edits.js';
import { isEnglish } from '../text/spelling/real-words.js';
import {
  apart,
  joining,
  neighbours,
  type Respelling,
  respellings,
  respelt,
  spelt,
} from '../text/spelling/respellings.js';
import { type Dictionary, merged, WordList } from '../text/spelling/word-list.js';
import { Analyzer, type Occurrence } from '../text/words.js';
import { type Head, type HeadSpec, piecesIn, type Read } from './head.js';

/**
 * For each typed word the head gives one logit for whether it is wrong, and this many slots, each of which classifies
 * over the whole vocabulary. So the correction's pieces need not be as many as the typo's.
 */
export const SLOTS = 4;

/** A correction's first pieces. The closing token fills the slots that are left. */
export function slotted(tokenizer: PieceTokenizer, words: string): number[] {
  const { ids } = tokenizer.pieces(words);
  return Array.from({ length: SLOTS }, (_, slot) => ids[slot] ?? tokenizer.closing[0]);
}

export const plainWords = new Analyzer('none');

/** What each kind of evidence adds to a correction's log odds. Fitted by logistic regression, on development queries. */
const WEIGHTS = {
  prior: -0.75,
  wrong: 0.3,
  pieces: 0.1,
  cost: -3.25,
  letters: 0.45,
  frequency: 0.7,
  known: -1.9,
  typedFrequency: -0.65,
  real: -1.55,
  extraWord: -2.2,
  joined: 3.5,
  seen: 2.7,
};
type Evidence = Record<keyof typeof WEIGHTS, number>;
/** A known word whose logit is below this is not looked into. */
const SOUND = -3;

export type Correction = Respelling & { score: number };

/**
 * Corrects a query in one pass of the network. Picking each slot's best piece by itself would spell words that do not
 * exist, so the slots choose among the known words that are near to the typed one.
 */
export class Speller {
  /** The score that a correction needs. */
  threshold: number;
  private readonly own: Dictionary;
  private readonly seen: Map<string, string>;

  private constructor(
    private readonly head: Head,
    { words, pairs, threshold }: HeadSpec & { task: 'spelling' },
    private readonly decoder: { embeddings: Tensor; bias: Tensor },
  ) {
    const counts = new Map(words);
    this.own = new WordList().add(counts.keys()).counted((word) => counts.get(word) ?? 0);
    this.seen = new Map(pairs);
    this.threshold = threshold;
  }

  static async load(head: Head, spec: HeadSpec & { task: 'spelling' }): Promise<Speller> {
    const names = [WORD_EMBEDDINGS, `${SPELLING_DECODER}.bias`];
    const parameters = await head.tower.checkpoint.parameters(0, names);
    const [embeddings, bias] = names.map((name) => parameters.get(name) as Tensor);
    return new Speller(head, spec, { embeddings, bias });
  }

  /** Undefined if the text seems right. `more` has words besides those that it was trained on. */
  async correct(text: string, more?: Dictionary): Promise<string | undefined> {
    const sure = (await this.propose(text, more)).filter(({ score }) => score > this.threshold);
    return sure.length > 0 ? respelt(text, sure) : undefined;
  }

  /** The likeliest correction of each word that has any, best first. */
  async propose(text: string, more?: Dictionary): Promise<Correction[]> {
    const names = Object.keys(WEIGHTS) as (keyof Evidence)[];
    const scored = (await this.evidence(text, more)).map(({ evidence, ...respelling }) => ({
      ...respelling,
      score: names.reduce((total, name) => total + WEIGHTS[name] * evidence[name], 0),
    }));
    return apart(scored);
  }

  /** What the head alone adds to the log odds of each of a word's respellings. */
  async rater(text: string): Promise<Rater> {
    const read = await this.head.read(text);
    return (token, rivals) => this.fit(read, token, rivals).map((fit) => WEIGHTS.pieces * fit);
  }

  private async evidence(text: string, more?: Dictionary): Promise<(Respelling & { evidence: Evidence })[]> {
    const dictionary = more ? merged(this.own, more) : this.own;
    const tokens = spelt(text, plainWords.words(text));
    if (tokens.length === 0) return [];
    const read = await this.head.read(text);
    const wrong = new Map(tokens.map((token) => [token, read.over(piecesIn(read.pieces, token))[0]]));
    const found = [];
    const joins = new Map(neighbours(text, tokens).map((pair) => [pair[0], joining(pair, dictionary)]));
    for (const token of tokens) {
      const typed = token.word.text;
      const seen = this.seen.get(typed);
      const suspect = seen !== undefined || (wrong.get(token) as number) > SOUND || dictionary.count(typed) === 0;
      const near = suspect ? respellings(token, dictionary) : [];
      if (seen && !near.some(({ words }) => words.join(' ') === seen)) {
        near.push({ words: seen.split(' '), typed: [token], cost: Math.min(1, editCost(typed, seen)) });
      }
      const rivals = [...near, ...(joins.get(token) ?? [])].filter(({ words }) =>
        words.every((word) => /^\d/.test(word) || dictionary.count(word) > 0),
      );
      if (rivals.length === 0) continue;
      const fits = this.fit(read, token, rivals);
      const real = await isEnglish(typed);
      const rarest = (words: string[]) =>
        Math.min(...words.map((word) => (/^\d+$/.test(word) ? Number.POSITIVE_INFINITY : dictionary.count(word))));
      for (const [n, rival] of rivals.entries()) {
        const asTyped = rarest(rival.typed.map(({ word }) => word.text));
        const evidence = {
          prior: 1,
          wrong: Math.max(...rival.typed.map((part) => wrong.get(part) as number)),
          pieces: fits[n],
          cost: rival.cost,
          letters: Math.min(typed.length, 10),
          frequency: Math.log1p(rarest(rival.words)),
          known: Number(asTyped > 0),
          typedFrequency: Math.log1p(asTyped),
          real: Number(real),
          extraWord: rival.words.length - 1,
          joined: rival.typed.length - 1,
          seen: Number(rival.words.join(' ') === seen),
        };
        found.push({ ...rival, evidence });
      }
    }
    return found;
  }

  /** Each rival's log probability among them all. They fill the same slots, so the rest of the vocabulary cancels out. */
  private fit({ pieces, over }: Read, token: Occurrence, rivals: Respelling[]): number[] {
    const { embeddings, bias } = this.decoder;
    const [, width] = embeddings.shape;
    const slots = over(piecesIn(pieces, token));
    const logits = rivals.map(({ words }) => {
      let logit = 0;
      for (const [slot, piece] of slotted(this.head.tower.featurizer.tokenizer, words.join(' ')).entries()) {
        logit += bias.data[piece];
        for (let i = 0; i < width; i++) logit += slots[1 + slot * width + i] * embeddings.data[piece * width + i];
      }
      return logit;
    });
    return logSoftmax(logits);
  }
}
