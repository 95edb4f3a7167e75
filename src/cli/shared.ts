import { type Command, InvalidArgumentError, Option } from 'commander';
import { reason } from '../../index/errors.js';
import { Collection } from '../collection/collection.js';
import type { OpenOptions } from '../index.js';
import { DEVICES } from '../runtime/devices.js';
import { CLUSTER_MODES } from '../search/fusion.js';
import { LANGUAGES } from '../text/languages.js';
import { DECAYS, OPTIMIZERS } from '../training/optimizer.js';

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number');
  return Number(text);
}

export function decimal(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Give a number');
  return Number(text);
}

export function commaList(text: string): string[] {
  return text.split(',').map((item) => item.trim());
}

export function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON (${reason(error)})`);
  }
}

export const indexOption = () => new Option('--index <dir>', "the index's folder").makeOptionMandatory();
export const jsonOption = () => new Option('--json', 'print JSON');

function withHardware(command: Command): Command {
  return command
    .option('--threads <n>', 'on the CPU (default: one for each core)', wholeNumber)
    .addOption(new Option('--device <name>', 'what encodes documents and trains (default: cpu)').choices(DEVICES));
}

/** The options that `index` stores and `refresh` changes. */
export function withSettings(command: Command): Command {
  return withHardware(command)
    .option('--fields <list>', 'the fields to search, with weights, as in title^2,text (default: all prose)', commaList)
    .option('--model <name|dir|none>', 'a Hugging Face model, a folder, or none for keyword search alone')
    .option('--passages <n|all>', 'encode at most this many passages of a document (default: all)', (text) =>
      text === 'all' ? text : wholeNumber(text),
    )
    .addOption(new Option('--language <name>', 'picks the stemmer and stop list (default: english)').choices(LANGUAGES))
    .addOption(new Option('--precision <type>', "the encoder's arithmetic (default: int8)").choices(['int8', 'fp32']))
    .option('--gate <x>', 'how strongly word weights steer attention, from 0 to 1 (default: 0.05)', decimal);
}

/** The options that decide a ranking. */
export function withRanking(command: Command, depth: string): Command {
  return command
    .option('-k <n>', `how many hits (default: ${depth})`, wholeNumber)
    .addOption(
      new Option('--mode <mode>', 'which legs rank; rescore is for a cluster (default: hybrid)').choices(CLUSTER_MODES),
    )
    .option('--filter <json>', 'only documents that pass, as in {"price":{"lt":50}}', json)
    .option('--no-phrases', 'read quotes as plain text')
    .option('--no-typos', 'leave words that the index does not know as they are')
    .option('--model <name|dir>', "where the index's model is, if it has moved");
}

export interface RerankFlags {
  rerank?: boolean;
  rerankModel?: string;
  rerankDepth?: number;
}

export function withRerank(command: Command): Command {
  return command
    .option('--rerank', 'score the best hits again with a cross-encoder')
    .option('--rerank-model <name|dir|towers>', 'with this model instead')
    .option('--rerank-depth <n>', 'so many hits (default: 30)', wholeNumber);
}

/** Makes the three flags one option. */
export function reranking<Flags extends RerankFlags>({
  rerank,
  rerankModel: model,
  rerankDepth: depth,
  ...rest
}: Flags) {
  return { ...rest, ...((rerank || model !== undefined || depth !== undefined) && { rerank: { model, depth } }) };
}

/** The options of the training loop. Their defaults depend on what is trained. */
export function withTraining(command: Command): Command {
  return withHardware(command)
    .option('--minutes <n>', 'the time allowed (default: 15)', decimal)
    .option('--epochs <n>', 'the most passes over the data', decimal)
    .option('--batch-size <n>', 'queries in a step', wholeNumber)
    .option('--learning-rate <x>', 'at the end of the warm-up', decimal)
    .addOption(new Option('--optimizer <name>').choices(OPTIMIZERS))
    .addOption(new Option('--decay <shape>', 'of the learning rate').choices(DECAYS))
    .option('--dropout <x>', 'the share of activations that are dropped', decimal)
    .option('--seed <n>', '(default: 0)', wholeNumber)
    .addOption(new Option('--backend <name>', 'what runs a step (default: onnx)').choices(['onnx', 'tensorflow']));
}

/** Opens an existing collection for the length of one call. */
export async function using<T>(
  folder: string,
  options: OpenOptions,
  use: (collection: Collection) => Promise<T>,
): Promise<T> {
  const collection = await Collection.open(folder, { create: false, ...options });
  try {
    return await use(collection);
  } finally {
    await collection.close();
  }
}

/** Several files' records as one stream. */
export async function* fromEach<T>(files: string[], read: (file: string) => AsyncIterable<T>): AsyncGenerator<T> {
  for (const file of files) yield* read(file);
}
