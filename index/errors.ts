export type ErrorCode =
  | 'BAD_DOCUMENT'
  | 'BAD_FILE'
  | 'BAD_FILTER'
  | 'BAD_OPTION'
  | 'CLOSED'
  | 'CLUSTER_FAILED'
  | 'DOCUMENT_NOT_FOUND'
  | 'DUPLICATE_ID'
  | 'INDEX_DAMAGED'
  | 'INDEX_LOCKED'
  | 'INDEX_NOT_FOUND'
  | 'INDEX_TOO_NEW'
  | 'LIMIT_EXCEEDED'
  | 'MODEL_MISMATCH'
  | 'DEVICE_UNAVAILABLE'
  | 'MODEL_UNAVAILABLE'
  | 'MODEL_UNSUPPORTED'
  | 'SETTINGS_CONFLICT'
  | 'STORAGE_FAILED'
  | 'SYNC_REFUSED'
  | 'TRAINING_FAILED';

/** A failure that the caller can mend. The message is one line: the place, the cause and the remedy. */
export class BisonError extends Error {
  override readonly name = 'BisonError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message.replace(/\s*[\r\n]+\s*/g, ' '), options);
  }
}

/** A user's value as it appears in a message: quoted, escaped and short. */
export function quote(value: unknown): string {
  const text =
    (typeof value === 'number' || typeof value === 'bigint' ? undefined : JSON.stringify(value)) ?? String(value);
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

/** The message of anything thrown. */
export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function exceeded(place: string, what: string, limit: number, remedy: string): BisonError {
  return new BisonError(
    'LIMIT_EXCEEDED',
    `${place}: ${what} is over the limit of ${limit.toLocaleString('en')}. ${remedy}.`,
  );
}

export function noSuchDocument(folder: string, id: string): BisonError {
  return new BisonError('DOCUMENT_NOT_FOUND', `${folder}: there is no document ${quote(id)}. Check the id.`);
}

export function damaged(folder: string, cause: string): BisonError {
  return new BisonError(
    'INDEX_DAMAGED',
    `${folder}: the index is damaged (${cause}). Restore a backup, or try "bison-search refresh", which rebuilds it if its documents are sound.`,
  );
}

/** Gives a failure of SQLite or of the disk a place and a remedy. Anything else passes through. */
export function storageError(folder: string, error: unknown): unknown {
  const code = String((error as { code?: unknown } | undefined)?.code);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) return damaged(folder, reason(error));
  if (!/^(SQLITE_(FULL|IOERR|READONLY|CANTOPEN|BUSY)|E(NOSPC|DQUOT|FBIG|ROFS|ACCES|PERM|NOTDIR|EXIST)$)/.test(code))
    return error;
  return new BisonError(
    'STORAGE_FAILED',
    `${folder}: ${reason(error)}. Check that it is a writable folder, and that its disk and the temporary folder have room. Finished writes are safe.`,
    { cause: error },
  );
}
