import type { Command } from 'commander';
import { noSuchDocument } from '../../index/errors.js';
import type { IndexOptions, Info } from '../index.js';
import type { Hardware } from '../runtime/devices.js';
import { nameOf, type Place, usingAny, withPlace } from './place.js';
import { asTask } from './progress.js';
import { indexOption, jsonOption, using, withSettings } from './shared.js';
import { aligned, count, printJson, printLines } from './terminal.js';

interface Flags {
  index: string;
  json?: boolean;
}

function learnedLine({
  generation,
  clicks,
  fusion,
  queryTower,
  documentTower,
  heads = {},
}: NonNullable<Info['learned']>): string {
  const parts = [
    count(generation, 'time'),
    clicks !== undefined && `clicks^${clicks}`,
    fusion && `semantic share ${fusion.share}, feedback ${fusion.feedback}`,
    queryTower && 'query tower',
    documentTower && 'document tower',
    ...Object.keys(heads).map((task) => `${task} head`),
  ];
  return parts.filter(Boolean).join(', ');
}

function infoLines({ fields, snapshot, learned, bytes, ...plain }: Partial<Info> & Pick<Info, 'fields'>): string[] {
  const rows = {
    ...plain,
    fields: fields.map(({ name, weight }) => (weight === 1 ? name : `${name}^${weight}`)).join(', '),
    snapshot: snapshot && `${count(snapshot.documents, 'document')}, drift ${Math.round(100 * snapshot.drift)}%`,
    trained: learned && learnedLine(learned),
    size: bytes && `${(bytes / 1e6).toFixed(1)} MB`,
  };
  return aligned(Object.entries(rows).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])));
}

/** The commands that look after an index. */
export function defineMaintenance(program: Command): void {
  const command = (name: string, description: string) =>
    program.command(name).description(description).addOption(indexOption());

  const anywhere = (name: string, description: string) => withPlace(program.command(name).description(description));

  anywhere('get', 'print a document as JSON')
    .argument('<id>')
    .action(async (id: string, place: Place) => {
      const document = await usingAny(place, {}, (collection) => collection.get(id));
      if (!document) throw noSuchDocument(nameOf(place), id);
      await printJson(document);
    });

  anywhere('delete', 'remove documents')
    .argument('<id...>')
    .addOption(jsonOption())
    .action(async (ids: string[], { json, ...place }: Place & { json?: boolean }) => {
      const result = await usingAny(place, {}, (collection) => collection.delete(ids));
      const absent = new Set(ids).size - result.deleted;
      await (json
        ? printJson(result)
        : printLines([`${nameOf(place)}: ${result.deleted} deleted${absent > 0 ? `, ${absent} not found` : ''}.`]));
    });

  anywhere('info', 'describe an index')
    .addOption(jsonOption())
    .action(async ({ json, ...place }: Place & { json?: boolean }) => {
      const info = await usingAny(place, {}, (collection) => collection.info());
      await (json ? printJson(info) : printLines(infoLines(info)));
    });

  command('check', 'verify a whole index, and rebuild its graph if that is damaged')
    .addOption(jsonOption())
    .action(async ({ index, json }: Flags) => {
      const result = await using(index, {}, (collection) => asTask((task) => collection.check(task)));
      const mended = result.graph === 'rebuilt' ? ' The graph file was missing or damaged, and has been rebuilt.' : '';
      await (json
        ? printJson(result)
        : printLines([`${index}: ${count(result.documents, 'document')}, all sound.${mended}`]));
    });

  withSettings(
    command('refresh', 'index the stored documents again, with fresh statistics and any changed settings'),
  ).action(async ({ index, threads, device, ...changes }: Flags & IndexOptions & Hardware) => {
    await using(index, { threads, device }, (collection) =>
      asTask((task) => collection.refresh({ ...changes, ...task })),
    );
    await printLines([`${index}: refreshed.`]);
  });

  command('backup', 'copy a live index')
    .requiredOption('--out <dir>', 'a new or empty folder')
    .action(async ({ index, out }: Flags & { out: string }) => {
      await using(index, {}, (collection) => asTask((task) => collection.backup(out, task)));
      await printLines([`${index}: copied to ${out}.`]);
    });
}
