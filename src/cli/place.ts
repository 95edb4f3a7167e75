import { type Command, Option } from 'commander';
import { BisonError } from '../../index/errors.js';
import type { ClusterCollection, ClusterOpenOptions, Collection } from '../index.js';
import { commaList, using, wholeNumber } from './shared.js';

/** Where a collection is: in a folder, or in a cluster. */
export interface Place {
  index?: string;
  url?: string[];
  name?: string;
  towers?: string;
}

/** The calls that both kinds of collection have. Each checks its own options. */
export type AnyCollection = Pick<Collection, 'add' | 'delete' | 'get' | 'search' | 'run'> & {
  info(): ReturnType<Collection['info'] | ClusterCollection['info']>;
};

export const urlOption = () => new Option('--url <list>', "an OpenSearch cluster's nodes").argParser(commaList);
const forCluster = (option: Option) => option.conflicts('index');

export function withPlace(command: Command): Command {
  return command
    .option('--index <dir>', "the index's folder")
    .addOption(forCluster(urlOption()))
    .addOption(forCluster(new Option('--name <name>', "the index's name in the cluster")))
    .addOption(forCluster(new Option('--towers <dir>', 'the trained towers of an index that was exported there')));
}

export function withSharding(command: Command, conflict: string): Command {
  const count = (flags: string, description: string) =>
    new Option(flags, description).argParser(wholeNumber).conflicts(conflict);
  return command
    .addOption(count('--shards <n>', 'of a new index in the cluster (default: one for each data node)'))
    .addOption(count('--replicas <n>', 'of each shard (default: 1, if there is a second node)'));
}

/** Takes the flags that name a place out of a command's. */
export function placed<Flags extends Place>({ index, url, name, towers, ...rest }: Flags) {
  return [{ index, url, name, towers }, rest] as const;
}

export const nameOf = ({ index, name }: Place) => (index ?? name) as string;

/** Opens an existing collection of either kind for the length of one call. */
export async function usingAny<T>(
  { index, url, name, towers }: Place,
  options: ClusterOpenOptions,
  use: (collection: AnyCollection) => Promise<T>,
): Promise<T> {
  if (index !== undefined) return using(index, options, use);
  if (url === undefined || name === undefined)
    throw new BisonError('BAD_OPTION', 'say which index, with --index DIR, or with --url URL and --name NAME.');
  const { ClusterCollection } = await import('../cluster/collection.js');
  const collection = await ClusterCollection.open(url, name, { create: false, ...options, towers });
  return use(collection).finally(() => collection.close());
}
