import { CLASSIFIER, mlmLogits } from '../model/heads.js';
import { forPooling } from '../model/network.js';
import type { Model } from '../model/save.js';
import * as tf from '../runtime/tensorflow.js';
import type { Features, Featurizer } from '../text/features.js';
import { withTypo } from '../text/spelling/typos.js';
import { binaryCrossEntropy, crossEntropy, unitRows } from '../training/losses.js';
import { pooled } from '../training/packing.js';
import type { Random } from '../training/random.js';
import type { Course, Lesson, Mark } from '../training/spans.js';
import type { Generator } from './generator.js';
import { extended, hidden, type Masked } from './noise.js';

/** The vector that a query must keep, whatever noise is put in it. */
export type Anchor = (text: string) => Promise<Float32Array>;

/** Without this loss, pre-training leaves a tower's vectors with nothing in common with the stored ones. */
const ANCHOR_WEIGHT = 40;
/** A query with noise in it counts for this much there. Held as tightly as the rest, it teaches the tower to ignore rare words. */
const NOISY_WEIGHT = 0.05;

export interface Material {
  texts: string[];
  featurizer: Featurizer;
  /** The share of the queries that are misspelt before any other noise. */
  typos: number;
}

type QueryLesson = Lesson & { text: string; masked?: Masked };
type NoisyLesson = QueryLesson & { masked: Masked };

const misspelt = (text: string, share: number, random: Random) => (random() < share ? withTypo(text, random) : text);

/** A query's first pieces, with room left for insertions. */
function piecesOf({ tokenizer, frame }: Featurizer, text: string): number[] {
  return tokenizer.pieces(text, frame.room).ids.slice(0, Math.floor(0.75 * frame.room));
}

function markAt({ frame }: Featurizer, at: number, target: number): Mark {
  return { from: frame.offset + at, to: frame.offset + at + 1, target: Float32Array.of(target) };
}

/** Recover the hidden pieces. With `always`, every query has one. */
export function maskedCourse({ texts, featurizer }: Material, always = true): Course<NoisyLesson> {
  return {
    size: texts.length,
    losses: {
      pieces: { width: 1, of: ({ ops, states, pool }, pieces) => crossEntropy(mlmLogits(ops, pool(states)), pieces) },
    },
    draw(example, random) {
      const text = texts[example];
      const { pieces, holes } = hidden(piecesOf(featurizer, text), featurizer.tokenizer.mask as number, random, always);
      return {
        text,
        masked: { pieces, holes },
        features: featurizer.neutral(pieces),
        marks: { pieces: holes.map(({ at, was }) => markAt(featurizer, at, was as number)) },
      };
    },
  };
}

/** Which of a misspelt query's pieces are not the right one's. */
function strangers(pieces: number[], right: number[]): boolean[] {
  const first = pieces.findIndex((piece, i) => piece !== right[i]);
  const last = pieces.findLastIndex((piece, i) => piece !== right[i + right.length - pieces.length]);
  return pieces.map((_, i) => first >= 0 && first <= i && i <= last);
}

/**
 * Find the pieces that the generator inserted (ETC) or replaced (ELECTRA), and those of any typo. All words weigh the
 * same, since weights would give those pieces away.
 */
export function detectionCourse(
  { texts, featurizer, typos }: Material,
  objective: 'etc' | 'electra',
  generator: Generator,
): Course<NoisyLesson> {
  const { offset } = featurizer.frame;
  return {
    size: texts.length,
    losses: {
      foreign: {
        width: 1,
        of: ({ ops, states, pool }, labels) => binaryCrossEntropy(ops.linear(pool(states), CLASSIFIER), labels),
      },
    },
    draw(example, random) {
      const text = texts[example];
      const pieces = piecesOf(featurizer, misspelt(text, typos, random));
      const masked = (objective === 'etc' ? extended : hidden)(pieces, featurizer.tokenizer.mask as number, random);
      const foreign = strangers(pieces, piecesOf(featurizer, text));
      for (const { at, was } of masked.holes) if (was === undefined) foreign.splice(at, 0, true);
      const marks = { foreign: foreign.map((is, at) => markAt(featurizer, at, Number(is))) };
      return { text, masked, features: featurizer.neutral(masked.pieces), marks };
    },
    async complete(lessons, random) {
      await generator.fill(
        lessons.map(({ masked }) => masked),
        random,
      );
      for (const { masked, features, marks } of lessons) {
        for (const { at, was } of masked.holes) {
          features.ids[offset + at] = masked.pieces[at];
          // A generator that guesses the hidden piece has replaced nothing.
          if (masked.pieces[at] !== was) marks.foreign[at].target[0] = 1;
        }
      }
    },
  };
}

/** Nothing to learn but an anchor, from queries with their word weights. */
export function plainCourse({ texts, typos }: Material, features: (text: string) => Features): Course<QueryLesson> {
  return {
    size: texts.length,
    losses: {},
    draw: (example, random) => ({
      text: texts[example],
      features: features(misspelt(texts[example], typos, random)),
      marks: {},
    }),
  };
}

/** A course that also keeps each noisy query's vector where the anchor has the query's. */
export function anchored<L extends QueryLesson>(
  course: Course<L>,
  { architecture, pooling }: Model,
  anchor: Anchor,
): Course<L> {
  const { hidden: width } = architecture;
  return {
    size: course.size,
    losses: {
      ...course.losses,
      anchor: {
        width,
        of({ ops, input, states, pool }, vectors) {
          const cosines = tf.sum(tf.mul(unitRows(pool(forPooling(ops, states, input))), vectors), 1, true);
          return tf.mul(tf.sub(1, cosines), ANCHOR_WEIGHT);
        },
      },
    },
    draw(example, random) {
      const lesson = course.draw(example, random);
      lesson.marks.anchor = [
        {
          ...pooled({ from: 0, to: lesson.features.ids.length }, pooling),
          weight: lesson.masked?.holes.length ? NOISY_WEIGHT : 1,
          target: new Float32Array(width),
        },
      ];
      return lesson;
    },
    async complete(lessons, random) {
      await course.complete?.(lessons, random);
      for (const { text, marks } of lessons) marks.anchor[0].target.set(await anchor(text));
    },
  };
}
