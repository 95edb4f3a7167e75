import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Reply, Request } from './peers/protocol.js';

const PEERS = fileURLToPath(new URL('../../benchmarks/peers', import.meta.url));

export function installPeers(): void {
  const npm = (...args: string[]) =>
    execFileSync('npm', args, { cwd: PEERS, stdio: ['ignore', 2, 2], shell: process.platform === 'win32' });
  if (!existsSync(join(PEERS, 'node_modules'))) npm('ci');
  npm('run', '--silent', 'build');
}

/** The peers in a process of their own, since they bring another version of ONNX Runtime. */
export class Peer {
  private readonly child = fork(join(PEERS, 'dist', 'main.js'), {
    env: { ORT_DISABLE_TELEMETRY: '1', LANCEDB_LOG: 'error', ...process.env },
  });
  private readonly exited = once(this.child, 'exit');

  async ask(request: Request): Promise<Reply> {
    this.child.send(request);
    const [reply] = await Promise.race([once(this.child, 'message'), this.exited]);
    if (!Array.isArray(reply)) throw new Error('The peer process failed; its error is above.');
    return reply;
  }

  close(): void {
    this.child.kill();
  }
}
