import { BisonError } from '../../index/errors.js';
import type { Reply, Request } from './process.js';

const controller = new AbortController();
const reply = (message: Reply) => new Promise((resolve) => process.send?.(message, resolve));

// A terminal signals the whole group. The parent decides what that means, and its end is this one's too.
process.on('SIGINT', () => {}).on('SIGTERM', () => {});
process.on('disconnect', () => process.exit());

process.on('message', async (request: Request | 'stop') => {
  if (request === 'stop') return controller.abort();
  try {
    const job = (await import(request.module)).default;
    const result = await job(request.input, {
      signal: controller.signal,
      emit: (event: unknown) => void reply({ event }),
    });
    await reply({ result });
  } catch (error) {
    const { code, message, stack } = error as BisonError;
    await reply({ error: { code, message, stack, expected: error instanceof BisonError } });
  }
  process.exit();
});
