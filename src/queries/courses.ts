import type { Examples } from '../formats/examples.js';
import { tally } from '../metrics/arithmetic.js';
import { CLASSIFIER, SPELLING_DECODER } from '../model/heads.js';
import { WORD_EMBEDDINGS } from '../model/network.js';
import { filled } from '../model/parameters.js';
import type { Tensor } from '../model/safetensors.js';
import type { Model } from '../model/save.js';
import * as tf from '../runtime/tensorflow.js';
import type { Featurizer, TokenSpan } from '../text/features.js';
import { withTypo } from '../text/spelling/typos.js';
import { SPELT } from '../text/spelling/word-list.js';
import type { Task } from '../text/tasks.js';
import { binaryCrossEntropy, crossEntropy } from '../training/losses.js';
import type { Course, Encoded, Mark, SpanLoss } from '../training/spans.js';
import { tagCount, tagsOf, unitsOf } from './entities.js';
import { type HeadSpec, piecesIn } from './head.js';
import { plainWords, SLOTS, slotted } from './speller.js';
import { aligned } from './spelling-pairs.js';

/** How one head is taught, and what it will then be. */
export interface Syllabus {
  course: Course;
  spec: HeadSpec;
  /** The width of its linear layer, and any other parameters that it has. */
  outputs: number;
  extra?: [string, Tensor][];
}

/** How often a spelling lesson shows a real typo, where there is one, and how often a made one otherwise. */
const [REAL_TYPOS, MADE_TYPOS] = [0.4, 0.6];

const logitsOf = ({ ops, states, pool }: Encoded) => ops.linear(pool(states), CLASSIFIER);
const classification: SpanLoss = { width: 1, of: (encoded, classes) => crossEntropy(logitsOf(encoded), classes) };

/** A text as a head reads it, and a way to mark its pieces. */
function reading(featurizer: Featurizer, text: string) {
  const { offset, room } = featurizer.frame;
  const pieces = featurizer.tokenizer.pieces(text);
  const mark = ({ from, to }: TokenSpan, target: number[], weight?: number): Mark[] =>
    from < Math.min(to, room)
      ? [{ from: offset + from, to: offset + Math.min(to, room), target: Float32Array.from(target), weight }]
      : [];
  return { pieces, features: featurizer.neutral(pieces.ids.slice(0, room)), mark };
}

function entityCourse(examples: Examples['ner'][], featurizer: Featurizer): Syllabus {
  const labels = [...new Set(examples.flatMap(({ entities }) => entities.map(({ type }) => type)))].sort();
  const draw: Course['draw'] = (example) => {
    const { text, entities } = examples[example];
    const { pieces, features, mark } = reading(featurizer, text);
    const units = unitsOf(text, pieces);
    return { features, marks: { tags: tagsOf(units, entities, labels).flatMap((tag, i) => mark(units[i], [tag])) } };
  };
  return {
    course: { size: examples.length, losses: { tags: classification }, draw },
    spec: { task: 'ner', labels },
    outputs: tagCount(labels),
  };
}

function intentCourse(examples: Examples['intent'][], featurizer: Featurizer): Syllabus {
  const counts = tally(examples.map(({ intent }) => intent));
  const labels = [...counts.keys()].sort();
  const draw: Course['draw'] = (example) => {
    const { text, intent } = examples[example];
    const { pieces, features, mark } = reading(featurizer, text);
    // Halfway between every example and every class counting the same, which is about what F1 asks for.
    const weight = (counts.get(intent) as number) ** -0.5;
    return { features, marks: { intent: mark({ from: 0, to: pieces.ids.length }, [labels.indexOf(intent)], weight) } };
  };
  return {
    course: { size: examples.length, losses: { intent: classification }, draw },
    spec: { task: 'intent', labels },
    outputs: labels.length,
  };
}

const wordsOf = (text: string) => plainWords.words(text).map(({ word }) => word.text);

/** The words of the corrections, and the commonest correction of each word that is never right. */
function spellingSpec(examples: Examples['spelling'][]): HeadSpec {
  const words = tally(
    examples.flatMap(({ text, correction = text }) => wordsOf(correction).filter((word) => SPELT.test(word))),
  );
  const changes = examples.flatMap(({ text, correction }) => {
    const typed = wordsOf(text);
    const meant = correction === undefined ? [] : aligned(typed, wordsOf(correction));
    return meant.flatMap((to, i) =>
      to !== '' && meant[i + 1] !== '' && to !== typed[i] ? [`${typed[i]}\t${to}`] : [],
    );
  });
  const pairs = [...tally(changes)]
    .sort(([, a], [, b]) => a - b)
    .map(([change, count]) => ({ pair: change.split('\t') as [string, string], count }))
    .filter(({ pair: [typed], count }) => count > (words.get(typed) ?? 0));
  return { task: 'spelling', words: [...words], pairs: [...new Map(pairs.map(({ pair }) => pair))], threshold: 0 };
}

function spellingCourse(examples: Examples['spelling'][], featurizer: Featurizer, { parameters }: Model): Syllabus {
  const [vocabulary, hidden] = (parameters.get(WORD_EMBEDDINGS) as Tensor).shape;
  // Only rows can be split.
  const part = (encoded: Encoded, n: number) =>
    tf.transpose(tf.split(tf.transpose(logitsOf(encoded)), [1, SLOTS * hidden])[n]);
  const losses: Course['losses'] = {
    wrong: { width: 1, of: (encoded, labels) => binaryCrossEntropy(part(encoded, 0), labels) },
    pieces: {
      width: SLOTS,
      of(encoded, pieces) {
        const logits = encoded.ops.linear(
          tf.reshape(part(encoded, 1), [-1, hidden]),
          SPELLING_DECODER,
          WORD_EMBEDDINGS,
        );
        return tf.mean(tf.reshape(crossEntropy(logits, tf.reshape(pieces, [-1, 1])), [-1, SLOTS]), 1, true);
      },
    },
  };
  const draw: Course['draw'] = (example, random) => {
    const { text: given, correction = given } = examples[example];
    const real = given !== correction && random() < REAL_TYPOS;
    const text = real ? given : random() < MADE_TYPOS ? withTypo(correction, random) : correction;
    const { pieces, features, mark } = reading(featurizer, text);
    const tokens = plainWords.words(text);
    const typed = tokens.map(({ word }) => word.text);
    const meant = text === correction ? typed : aligned(typed, wordsOf(correction));
    const words = tokens.map((token, i) => ({
      span: piecesIn(pieces, token),
      wrong: meant[i] !== typed[i],
      meant: meant[i],
    }));
    const marks = {
      wrong: words.flatMap(({ span, wrong }) => mark(span, [Number(wrong)])),
      pieces: words.flatMap(({ span, wrong, meant }) =>
        wrong ? mark(span, slotted(featurizer.tokenizer, meant)) : [],
      ),
    };
    return { features, marks };
  };
  return {
    course: { size: examples.length, losses, draw },
    spec: spellingSpec(examples),
    outputs: 1 + SLOTS * hidden,
    extra: [[`${SPELLING_DECODER}.bias`, filled([vocabulary], 0)]],
  };
}

export const COURSES: { [T in Task]: (examples: Examples[T][], featurizer: Featurizer, model: Model) => Syllabus } = {
  ner: entityCourse,
  intent: intentCourse,
  spelling: spellingCourse,
};
