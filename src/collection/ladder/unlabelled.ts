import { loadModel, type Model } from '../../model/save.js';
import { anchored, plainCourse } from '../../queries/objectives.js';
import type { Stage } from '../../queries/pretrain.js';
import { type Plan, PRETRAINING, pretrain, stageOf } from '../../queries/pretraining.js';
import { type Classroom, teach } from '../../queries/teach.js';
import type { Tower } from '../../runtime/tower.js';
import { reshaped } from '../../training/preset.js';
import { randomFor, sample } from '../../training/random.js';
import type { Regimen } from '../../training/recipe.js';
import { paceOf } from '../../training/towers.js';
import { guidedAnchor, teacherAnchor } from './anchors.js';
import type { Corpus } from './corpus.js';

/** Dropout would only blur a vector that has to stay where it is. */
export const ANCHORED: Regimen = { ...PRETRAINING, learningRate: 2e-4, dropout: 0, epochs: 3 };
export const DISTILLATION: Regimen = { ...ANCHORED, optimizer: 'adamw', learningRate: 1e-3, epochs: 2 };

/** A log alone has too few of the collection's words, so a student also learns from this many phrases of its documents. */
const PHRASES = 60_000;
const LONGEST_PHRASE = 6;

/** Pre-trains a copy of a tower, whose vectors stay comparable with the stored ones. */
export async function pretrainTower(corpus: Corpus, tower: Tower, texts: string[], plan: Plan, room: Classroom) {
  const { checkpoint } = tower;
  const anchor = guidedAnchor(corpus, tower);
  return pretrain(
    await loadModel(checkpoint, corpus.settings.gate),
    texts,
    { ...plan, anchor },
    { ...room, origin: [...room.origin, checkpoint.fingerprint, corpus.settings] },
  );
}

/** A few words in a row from each of some documents, as someone who sought them might type. */
function phrasesOf(corpus: Corpus): string[] {
  const random = randomFor('phrases');
  const docs = sample(corpus.documents(), PHRASES, random);
  return docs.flatMap((doc) => {
    const fields = corpus.fields(doc).filter(({ tokens }) => tokens.length > 0);
    const words = fields.reduce((total, { tokens }) => total + tokens.length, 0);
    return Array.from({ length: Math.min(words, Math.ceil(PHRASES / docs.length)) }, () => {
      const { text, tokens } = fields[Math.floor(random() * fields.length)];
      const first = Math.floor(random() * tokens.length);
      const phrase = tokens.slice(first, first + 1 + Math.floor(random() * LONGEST_PHRASE));
      return text.slice(phrase[0].start, phrase[phrase.length - 1].end);
    });
  });
}

/** Teaches a tower's first layers to give the whole tower's vectors. */
export async function distilTower(
  corpus: Corpus,
  tower: Tower,
  queries: string[],
  { layers, typos, ...regimen }: Omit<Plan, 'objective'> & { layers: number },
  room: Classroom,
): Promise<{ model: Model; stages: Stage[] }> {
  const { featurizer, checkpoint } = tower;
  const model = reshaped(await loadModel(checkpoint, corpus.settings.gate), {
    layers,
    gate: corpus.settings.gate,
  });
  const features = (text: string) => corpus.queryFeatures(featurizer, text)[0];
  const phrases = phrasesOf(corpus);
  // The queries are what it is for, so they make up a third or more.
  const repeats = Math.min(5, Math.ceil(phrases.length / 2 / queries.length));
  const texts = [...Array(repeats).fill(queries).flat(), ...phrases];
  const course = anchored(plainCourse({ texts, featurizer, typos }, features), model, teacherAnchor(corpus, tower));
  const origin = [checkpoint.fingerprint, corpus.settings, layers, typos, ...texts];
  return {
    model,
    stages: [
      stageOf(
        'distillation',
        await teach('distillation', model, course, { ...regimen, pace: paceOf }, { ...room, origin }),
      ),
    ],
  };
}
