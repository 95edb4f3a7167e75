import { Option } from 'commander';
import { BisonError } from '../index.js';

export interface Target {
  index?: string;
  out?: string;
  json?: boolean;
}

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;

export function outOf(command: string, out: string | undefined): string {
  if (out === undefined)
    throw new BisonError('BAD_OPTION', `${command}: say where the result goes, with --index DIR or --out DIR.`);
  return out;
}

export const outOption = () => new Option('--out <dir>', 'or a new folder for a model of its own').conflicts('index');
