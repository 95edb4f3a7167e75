import { copyFile, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { BisonError, exceeded } from '../../index/errors.js';
import { writeFolder } from '../../index/files.js';
import { IndexReader } from '../../index/reader.js';
import { combine } from '../../index/vectors/arithmetic.js';
import { Calls } from '../calls.js';
import { type Lexicon, lexiconIn, readLexicon, saveTowers } from '../collection/lexicon.js';
import type { Document } from '../collection/schema.js';
import { DEFAULT_SETTINGS, type IndexOptions, indexOptions, requested, type Settings } from '../collection/settings.js';
import { Towers } from '../collection/towers.js';
import { LIMITS } from '../limits.js';
import { loadModel } from '../model/save.js';
import { parseOptions } from '../options.js';
import { checkDevice, type Hardware, hardware } from '../runtime/devices.js';
import type { Tower } from '../runtime/tower.js';
import type { Features } from '../text/features.js';
import { Reading } from './reading.js';

export type EncoderOptions = Pick<IndexOptions, 'passages' | 'precision' | 'gate'> & Hardware;

export const encoderOptions = indexOptions.pick({ passages: true, precision: true, gate: true }).extend(hardware);

function listOf<T>(call: string, items: T[], what: string, accepts: (item: unknown) => boolean): T[] {
  if (Array.isArray(items) && items.every(accepts)) return items;
  throw new BisonError('BAD_OPTION', `${call}: give an array of ${what}.`);
}

const asDocument = (item: string | object) => (typeof item === 'string' ? { text: item } : (item as Document));

/** A string is a document with only `text`. */
export function asDocuments(call: string, items: (string | object)[]): Document[] {
  const accepts = (item: unknown) => ['string', 'object'].includes(typeof item) && item !== null;
  return listOf(call, items, 'strings or objects', accepts).map(asDocument);
}

/** Unit vectors for queries and documents, for an index of your own. A document scores as its best passage's cosine. */
export class Encoder {
  /** The length of a vector. */
  readonly dimension: number;
  private readonly reading: Reading;
  private readonly calls = new Calls('encode: the encoder');

  private constructor(
    private readonly towers: { queries: Tower; documents: Tower },
    lexicon: Lexicon,
    private readonly settings: Settings,
  ) {
    const { featurizer, checkpoint } = towers.documents;
    this.dimension = checkpoint.architecture.hidden;
    this.reading = new Reading(
      featurizer,
      lexicon,
      [...new Set([...settings.searched, ...checkpoint.fields])],
      settings.passages,
    );
  }

  /** Loads a Hugging Face model, or a folder. The default is the base model. */
  static async open(model = DEFAULT_SETTINGS.model, options: EncoderOptions = {}): Promise<Encoder> {
    const { threads, device, ...chosen } = parseOptions('Encoder.open', encoderOptions, options);
    const settings = { ...DEFAULT_SETTINGS, ...requested({ ...chosen, model }) };
    const towers = await towersOf(settings.model, settings, { threads, device });
    return new Encoder(towers, await readLexicon(towers.documents.checkpoint.folder), settings);
  }

  /** Loads a collection's towers, trained or not, and its statistics. It gives the vectors that the collection has. */
  static async fromIndex(folder: string, options: Hardware = {}): Promise<Encoder> {
    const chosen = parseOptions('Encoder.fromIndex', encoderOptions.pick({ threads: true, device: true }), options);
    return IndexReader.once<Settings, Encoder>(resolve(folder), async ({ store, manifest: { settings } }) => {
      if (!settings.encoding)
        throw new BisonError('BAD_OPTION', `${folder}: it has no vectors. Index it with a model first.`);
      return new Encoder(await towersOf(store.folder, settings, chosen), lexiconIn(store, settings), settings);
    });
  }

  /** A vector for each query. */
  async queries(texts: string[]): Promise<Float32Array[]> {
    listOf('queries', texts, 'strings', (text) => typeof text === 'string');
    const parts = await this.encode(
      this.towers.queries,
      texts.map((text) => this.queryInputs(text)),
    );
    return parts.map((vectors) => combine(vectors));
  }

  /** For each document, a vector for each of its passages. A string is a document with only `text`. */
  async documents(documents: (string | object)[]): Promise<Float32Array[][]> {
    const inputs = asDocuments('documents', documents).map((document) => this.documentInputs(document));
    return this.encode(this.towers.documents, inputs);
  }

  /** What the network reads of a query, for running an exported graph. Only a very long query has several parts. */
  queryInputs(text: string): Features[] {
    if (text.length > LIMITS.queryLength)
      throw exceeded('queries', "a query's length", LIMITS.queryLength, 'Shorten it');
    return this.reading.query(text);
  }

  /** What it reads of each of a document's passages. */
  documentInputs(document: string | object): Features[] {
    return this.reading.document(asDocument(document));
  }

  /** Writes the model as safetensors with its configuration, into a new folder that `--model` can load. */
  save(out: string): Promise<void> {
    return writeFolder(out, async (folder) => {
      const load = ({ checkpoint }: Tower) => loadModel(checkpoint, this.settings.gate);
      const documents = { ...(await load(this.towers.documents)), fields: this.reading.schema.settings.searched };
      const queries = this.towers.queries === this.towers.documents ? documents : await load(this.towers.queries);
      await saveTowers(folder, { queries, documents }, this.reading.lexicon);
    });
  }

  /** Writes query.onnx, document.onnx and tokenizer.json into a new folder. */
  exportOnnx(out: string): Promise<void> {
    const { queries, documents } = this.towers;
    return writeFolder(out, async (folder) => {
      await writeFile(join(folder, 'query.onnx'), queries.graph);
      await writeFile(join(folder, 'document.onnx'), documents.graph);
      await copyFile(join(documents.checkpoint.folder, 'tokenizer.json'), join(folder, 'tokenizer.json'));
    });
  }

  close(): Promise<void> {
    return this.calls.close(() => Promise.all(Object.values(this.towers).map((tower) => tower.close())));
  }

  private async encode(tower: Tower, groups: Features[][]): Promise<Float32Array[][]> {
    const vectors = await this.calls.track(() => tower.encodeAll(groups.flat()));
    let next = 0;
    return groups.map((group) => group.map(() => vectors[next++]));
  }
}

async function towersOf(
  place: string,
  settings: Settings,
  hardware: Hardware,
): Promise<{ queries: Tower; documents: Tower }> {
  await checkDevice(hardware.device);
  const towers = new Towers(place, hardware);
  const documents = await towers.get(settings);
  return { documents, queries: await towers.forQueries(settings) };
}
