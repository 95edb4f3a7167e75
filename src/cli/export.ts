import { type Command, Option } from 'commander';
import { BisonError, Encoder, type EncoderOptions } from '../index.js';
import { printLines } from './terminal.js';

interface Flags extends Pick<EncoderOptions, 'precision'> {
  to: 'safetensors' | 'onnx';
  out: string;
  index?: string;
  model?: string;
}

async function exportModel({ to, out, index, model, precision }: Flags): Promise<void> {
  if (index === undefined && model === undefined) {
    throw new BisonError('BAD_OPTION', 'export: say what to export, with --index DIR or --model NAME|DIR.');
  }
  const encoder = await (index === undefined ? Encoder.open(model, { precision }) : Encoder.fromIndex(index));
  await (to === 'onnx' ? encoder.exportOnnx(out) : encoder.save(out)).finally(() => encoder.close());
  await printLines([`${index ?? model}: exported to ${out}.`]);
}

export function defineExport(program: Command): void {
  program
    .command('export')
    .description("write a model, or a collection's trained one, to a folder")
    .addOption(
      new Option('--to <form>', 'safetensors loads with --model')
        .choices(['safetensors', 'onnx'])
        .makeOptionMandatory(),
    )
    .requiredOption('--out <dir>', 'a new or empty folder')
    .addOption(new Option('--index <dir>', 'the collection whose towers to export').conflicts(['model', 'precision']))
    .option('--model <name|dir>', 'or a model')
    .addOption(
      new Option('--precision <type>', "the ONNX graph's arithmetic (default: int8)").choices(['int8', 'fp32']),
    )
    .action(exportModel);
}
