import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';
import { numberOf, storedDocuments } from '../../../index/documents.js';
import { strideOf } from '../../../index/vectors/blocks.js';
import { VectorTable } from '../../../index/vectors/table.js';
import { VectorIndex } from '../../../index/vectors/vector-index.js';
import { loadModel, type Model } from '../../model/save.js';
import type { Hardware } from '../../runtime/devices.js';
import type { Engine } from '../../runtime/engine.js';
import { QUERY_THREADS, type Tower } from '../../runtime/tower.js';
import type { TaskOptions } from '../../task.js';
import { TOP_CLICKS } from '../../text/passages.js';
import type { MeasuredSet } from '../../training/measured.js';
import { randomFor, sample } from '../../training/random.js';
import { BOTH_TOWERS, QUERY_TOWER, type Recipe, recipeFor } from '../../training/recipe.js';
import { runKey } from '../../training/resume.js';
import { trainTowers } from '../../training/towers.js';
import { ENCODED_FILE, Encoded } from '../encoded.js';
import type { AnalyzedEntry } from '../entries.js';
import { passagesOf } from '../passages.js';
import type { Corpus } from './corpus.js';
import { byDocument, type Judged } from './log.js';
import { againstTexts, againstVectors } from './sets.js';
import { stageTower } from './site.js';
import { Space, type Vectors } from './space.js';
import { ANCHORED, pretrainTower } from './unlabelled.js';

/** A rung that would have less time than this to train is not begun. */
const FEWEST_SECONDS = 3;
/** A short log gets smaller batches than the default, so that an epoch has this many steps. */
const FEWEST_STEPS = 24;
const SMALLEST_BATCH = 16;
const TIMED_DOCUMENTS = 50;
/** Ranking gains far more for its time than pre-training does, so that gets one pass, and at most this share. */
const ETC = { objective: 'etc', epochs: 1, typos: 0 } as const;
const ETC_SHARE = 0.12;

export interface TowerRungOptions extends TaskOptions, Hardware {
  engine: Engine;
  /** The tower that made the stored vectors. */
  documents(): Promise<Tower>;
  /** Where checkpoints and new towers go. */
  folder: string;
  recipe: Partial<Recipe>;
}

/** The two rungs that train a network. Each gives a space to try, or nothing if there is no time for it. */
export class TowerRungs {
  /** As the latest run measured it. */
  private tokensPerMs = Number.POSITIVE_INFINITY;
  private readonly pretrained = new Map<string, Model>();

  constructor(
    private readonly corpus: Corpus,
    private readonly lessons: Judged[],
    private readonly options: TowerRungOptions,
  ) {}

  async queryTower(space: Space, deadline: number): Promise<Space | undefined> {
    if (deadline - Date.now() < 1000 * FEWEST_SECONDS) return undefined;
    const queries = await this.startingFrom(space.tower, deadline);
    const set = await againstVectors(this.corpus, space, this.lessons);
    await this.train({ queries }, set, this.recipe(QUERY_TOWER), deadline, [space.tower.checkpoint.fingerprint]);
    const tower = await this.save(queries);
    return new Space(this.corpus, tower, space.vectors, { queryTower: tower.checkpoint.fingerprint });
  }

  /** `deadline` is for all of it, the encoding and the switch included. */
  async bothTowers(space: Space, withClicks: boolean, deadline: number): Promise<Space | undefined> {
    const start = await this.options.documents();
    const switching = await this.switchingTime(space, start);
    const trained = deadline - switching;
    // Training for less time than the switch takes is not worth the switch.
    if (trained - Date.now() < Math.max(switching, 1000 * FEWEST_SECONDS)) return undefined;

    // A query tower that was distilled for speed keeps its depth.
    const distilled = space.tower.checkpoint.architecture.layers < start.checkpoint.architecture.layers;
    const recipe = this.recipe({ ...BOTH_TOWERS, ...(distilled && { towers: 'separate' }) });
    const set = await againstTexts(this.corpus, space, this.lessons, withClicks);
    const { texts, tokens } = set.loads.documents;
    // Less than one pass over the log does not catch up with a query tower that has had several.
    if ((set.size * texts.mean * tokens.mean) / this.tokensPerMs > trained - Date.now()) return undefined;
    const shared = recipe.towers === 'shared';
    const documents = {
      ...(await (shared ? this.startingFrom(start, trained) : this.load(start))),
      fields: this.corpus.settings.searched,
    };
    const queries = shared ? documents : await this.startingFrom(space.tower, trained);
    const origin = [start, space.tower].map(({ checkpoint }) => checkpoint.fingerprint);
    await this.train({ queries, documents }, set, recipe, trained, [...origin, withClicks]);

    const tower = await this.save(documents);
    const clicked = [...byDocument(withClicks ? this.lessons : [])];
    const passages = new Map(
      clicked.map(([doc, { queries }]) => [
        this.corpus.view.idOf(doc),
        queries.slice(0, TOP_CLICKS).map(([text]) => text),
      ]),
    );
    const vectors = await this.encode(tower, passages);
    const own = queries === documents ? undefined : await this.save(queries);
    const novelty = { documentTower: tower.checkpoint.fingerprint, queryTower: own?.checkpoint.fingerprint, passages };
    return new Space(this.corpus, own ?? tower, vectors, novelty);
  }

  private recipe(defaults: Recipe): Recipe {
    const batchSize = Math.min(
      defaults.batchSize,
      Math.max(SMALLEST_BATCH, Math.round(this.lessons.length / FEWEST_STEPS)),
    );
    return recipeFor({ ...defaults, batchSize }, this.options.recipe);
  }

  private load({ checkpoint }: Tower): Promise<Model> {
    return loadModel(checkpoint, this.corpus.settings.gate);
  }

  /** A copy of a tower to train. The model that the user chose first goes through ETC on the log's queries. */
  private async startingFrom(tower: Tower, deadline: number): Promise<Model> {
    const { fingerprint, folder } = tower.checkpoint;
    if (basename(folder) === fingerprint || tower.featurizer.tokenizer.mask === undefined) return this.load(tower);
    const texts = this.lessons.map(({ text }) => text);
    const plan = {
      ...ANCHORED,
      ...ETC,
      batchSize: this.recipe(QUERY_TOWER).batchSize,
      seed: this.options.recipe.seed ?? ANCHORED.seed,
      deadline: Date.now() + ETC_SHARE * (deadline - Date.now()),
    };
    const model =
      this.pretrained.get(fingerprint) ??
      (await pretrainTower(this.corpus, tower, texts, plan, { ...this.options, origin: [] })).model;
    this.pretrained.set(fingerprint, model);
    return structuredClone(model);
  }

  /** A run resumes only if all that went into it is the same. */
  private async train(
    models: { queries: Model; documents?: Model },
    set: MeasuredSet,
    recipe: Recipe,
    deadline: number,
    origin: unknown[],
  ): Promise<void> {
    const { engine, folder, signal, onProgress } = this.options;
    const lessons = this.lessons.map(({ text, gains }) => [
      text,
      [...gains].map(([doc, gain]) => [this.corpus.view.idOf(doc), gain]),
    ]);
    const key = runKey([origin, this.corpus.settings.encoding, recipe, ...lessons]);
    const { tokens, seconds } = await trainTowers(engine, models, set, {
      ...recipe,
      seconds: (deadline - Date.now()) / 1000,
      checkpoint: { file: join(folder, `${models.documents ? 'both-towers' : 'query-tower'}.safetensors`), key },
      signal,
      onProgress,
    });
    if (tokens > 0) this.tokensPerMs = tokens / seconds / 1000;
  }

  private save(model: Model): Promise<Tower> {
    return stageTower(this.options.folder, model, this.corpus.settings, this.options);
  }

  /** In milliseconds: encoding the collection, judging it by a scan, and building its graph, each timed on a sample. */
  private async switchingTime(space: Space, tower: Tower): Promise<number> {
    const { corpus } = this;
    const reader = { featurizer: tower.featurizer, statistics: corpus.statistics, schema: corpus.schema };
    const docs = sample(corpus.documents(), TIMED_DOCUMENTS, randomFor('timing'));
    await tower.warmUp();
    const began = performance.now();
    const vectors = await tower.encode(docs.flatMap((doc) => passagesOf(reader, corpus.fields(doc), undefined, 4)));
    const encoded = performance.now();
    for (const vector of vectors) await space.nearest(vector, 1);
    const [encoding, searching] = [encoded - began, performance.now() - encoded];
    const { threads = availableParallelism() } = this.options;
    const speedUp = Math.max(1, threads / QUERY_THREADS);
    // Adding a vector to the graph costs about what searching for it does, and so does its share of the scans.
    return (corpus.view.manifest.passages * ((1.25 * encoding) / speedUp + 2 * searching)) / vectors.length;
  }

  /** Encodes every document, to be judged now and stored later. */
  private async encode(tower: Tower, passages: Map<string, string[]>): Promise<Vectors> {
    const { corpus } = this;
    const { folder, signal, onProgress } = this.options;
    const { store, manifest } = corpus.view;
    const table = new VectorTable(manifest.dimension);
    const append = (doc: number, vectors: Uint8Array = new Uint8Array()) => {
      const counts = new Int32Array(doc + 1 - table.docs).fill(vectors.length / strideOf(manifest.dimension), -1);
      table.append({ counts, vectors });
    };
    const encoded = new Encoded(join(folder, ENCODED_FILE));
    await encoded
      .fill(storedDocuments(store), corpus.schema, {
        encoder: async () => ({ tower, statistics: corpus.statistics }),
        clicksOf: (id) => ({ queries: [], passage: passages.get(id) }),
        onEntry: ({ id, vectors }: AnalyzedEntry) => append(numberOf(store, id) as number, vectors),
        total: manifest.documents,
        signal,
        onProgress,
      })
      .finally(() => encoded.close());
    const index = new VectorIndex(table);
    return { vectorTable: () => table, vectorIndex: async () => index };
  }
}
