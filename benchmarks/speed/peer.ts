import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Reply, Request } from '../peers/protocol.js';

export const PEERS = fileURLToPath(new URL('../../../benchmarks/peers', import.meta.url));
export const PEER_ENV = { ORT_DISABLE_TELEMETRY: '1', LANCEDB_LOG: 'error', ...process.env };

export function installPeers(): void {
  const npm = (...args: string[]) =>
    execFileSync('npm', args, { cwd: PEERS, stdio: ['ignore', 2, 2], shell: process.platform === 'win32' });
  if (!existsSync(join(PEERS, 'node_modules'))) npm('ci');
  npm('run', '--silent', 'build');
}

/** The peers in a process of their own: Node's, which bring another ONNX Runtime, or those of a Python. */
export class Peer implements Disposable {
  private readonly child: ChildProcess;
  private readonly replies: AsyncIterator<string>;

  constructor(python?: string) {
    const args = python ? [join(PEERS, 'speed.py')] : ['--max-old-space-size=12000', join(PEERS, 'dist', 'main.js')];
    this.child = spawn(python ?? process.execPath, args, { env: PEER_ENV, stdio: ['pipe', 2, 2, 'pipe'] });
    this.replies = createInterface(this.child.stdio[3] as Readable)[Symbol.asyncIterator]();
  }

  async ask(request: Request): Promise<Reply> {
    // Readers of lines also break them at these.
    const line = JSON.stringify(request).replace(/[\u2028\u2029]/g, ' ');
    this.child.stdin?.write(`${line}\n`);
    const { value, done } = await this.replies.next();
    if (done) throw new Error('The peer process failed; its error is above.');
    return JSON.parse(value);
  }

  async time(request: Request): Promise<number> {
    return (await this.ask(request)).times[0];
  }

  [Symbol.dispose](): void {
    this.child.stdin?.end();
  }
}
