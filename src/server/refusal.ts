import { BisonError, type ErrorCode } from '../../index/errors.js';

/** A request that the server turns down by its own rules. */
export class Refusal extends Error {
  constructor(
    readonly statusCode: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** The failures that are the caller's to mend, or to wait out. */
const STATUSES: Partial<Record<ErrorCode, number>> = {
  BAD_DOCUMENT: 400,
  BAD_FILTER: 400,
  BAD_OPTION: 400,
  DUPLICATE_ID: 400,
  LIMIT_EXCEEDED: 400,
  DOCUMENT_NOT_FOUND: 404,
  INDEX_LOCKED: 503,
};

/** What to tell a caller of a failure, or undefined if it is the server's own. No path of this machine is in it. */
export function refusalFor(error: unknown, folder: string): Refusal | undefined {
  if (error instanceof Refusal) return error;
  if (error instanceof BisonError) {
    const status = STATUSES[error.code];
    return status ? new Refusal(status, error.code, error.message.replaceAll(folder, 'index')) : undefined;
  }
  const { statusCode = 500, message } = error as { statusCode?: number; message: string };
  if (statusCode === 413)
    return new Refusal(413, 'LIMIT_EXCEEDED', 'The body is too large. It may be 1 MB, or 20 MB of documents.');
  if (statusCode === 415)
    return new Refusal(415, 'BAD_REQUEST', 'Send the body as JSON, with "Content-Type: application/json".');
  return statusCode < 500 ? new Refusal(statusCode, 'BAD_REQUEST', message) : undefined;
}
