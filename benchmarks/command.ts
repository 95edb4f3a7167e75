import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const COMMAND = fileURLToPath(new URL('../src/cli/main.js', import.meta.url));
const REPORT_MEMORY =
  'data:text/javascript,import{isMainThread as m}from"node:worker_threads";m&&process.on("exit",()=>process.stdout.write("\\n"+process.resourceUsage().maxRSS))';

/** Runs Node, and gives its output and its milliseconds. */
export async function runNode(args: string[], env = process.env): Promise<{ output: string; time: number }> {
  const start = performance.now();
  const { stdout } = await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 29 });
  return { output: stdout, time: performance.now() - start };
}

/** Runs the command, and gives its time and its peak resident memory as a table's cell too. */
export async function runCommand(args: string[], flags: string[] = []) {
  const { output, time } = await runNode([...flags, '--import', REPORT_MEMORY, COMMAND, ...args]);
  const end = output.lastIndexOf('\n');
  const megabytes = Math.round((Number(output.slice(end)) * 1024) / 1e6);
  return { output: output.slice(0, end), time, megabytes, cell: `${(time / 1000).toFixed(1)} s, ${megabytes} MB` };
}
