import { type Command, Option } from 'commander';
import { ENGINES, type Engine } from '../cluster/files.js';
import { BisonError, Encoder, type EncoderOptions, type ExportOptions, exportIndex } from '../index.js';
import { urlOption, withSharding } from './place.js';
import { asTask } from './progress.js';
import { jsonOption } from './shared.js';
import { note, printJson, printLines } from './terminal.js';

const MODEL_FORMS = ['safetensors', 'onnx'] as const;

interface Flags extends Pick<EncoderOptions, 'precision'>, Partial<Omit<ExportOptions, 'to'>> {
  to: Engine | (typeof MODEL_FORMS)[number];
  index?: string;
  model?: string;
  skipBad?: boolean;
  json?: boolean;
}

async function exportModel({ to, out, index, model, precision, json }: Flags): Promise<void> {
  if (out === undefined || (index === undefined && model === undefined)) {
    throw new BisonError('BAD_OPTION', `export: --to ${to} needs --out DIR, and --index DIR or --model NAME|DIR.`);
  }
  const encoder = await (index === undefined ? Encoder.open(model, { precision }) : Encoder.fromIndex(index));
  await (to === 'onnx' ? encoder.exportOnnx(out) : encoder.save(out)).finally(() => encoder.close());
  await (json ? printJson({ to: out }) : printLines([`${index ?? model}: exported to ${out}.`]));
}

async function exportDocuments({ to, index, name, skipBad, json, ...options }: Flags): Promise<void> {
  if (index === undefined || name === undefined)
    throw new BisonError('BAD_OPTION', `export: --to ${to} needs --index DIR and --name NAME.`);
  const onBadRow = skipBad ? (error: BisonError) => note(`Skipped ${error.message}`) : undefined;
  const result = await asTask((task) => exportIndex(index, { ...options, ...task, to: to as Engine, name, onBadRow }));
  const counts = (['sent', 'unchanged', 'removed'] as const)
    .filter((kind) => kind === 'sent' || result[kind] > 0)
    .map((kind) => `${result[kind].toLocaleString('en')} ${kind}`);
  await (json ? printJson(result) : printLines([`${index}: exported to ${result.to}, ${counts.join(', ')}.`]));
}

export function defineExport(program: Command): void {
  const command = program
    .command('export')
    .description('send a collection to a search cluster, or write it or its model to a folder')
    .addOption(
      new Option('--to <form>', 'an engine, or a form of model; safetensors loads with --model')
        .choices([...ENGINES, ...MODEL_FORMS])
        .makeOptionMandatory(),
    )
    .addOption(new Option('--index <dir>', 'the collection').conflicts(['model', 'precision']))
    .option('--model <name|dir>', 'or a model')
    .option('--out <dir>', 'a new or empty folder')
    .addOption(urlOption().conflicts('out'))
    .option('--name <name>', "the index's name in the engine");
  withSharding(command, 'out')
    .option('--force', 'remove more than half of what the cluster has, or documents that were added there')
    .option('--skip-bad', 'list documents that the cluster refuses, and go on without them')
    .addOption(
      new Option('--precision <type>', "the ONNX graph's arithmetic (default: int8)").choices(['int8', 'fp32']),
    )
    .addOption(jsonOption())
    .action((flags: Flags) => (ENGINES.includes(flags.to as Engine) ? exportDocuments : exportModel)(flags));
}
