import Database from 'better-sqlite3';

const PAGE_BYTES = 1 << 20;
const PAGE_ROWS = 1024;

/** A SQLite connection that prepares each statement once. */
export class Connection {
  readonly db: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();

  constructor(path: string, options?: Database.Options) {
    this.db = new Database(path, options);
  }

  sql(source: string): Database.Statement {
    return this.statements.getOrInsertComputed(source, () => this.db.prepare(source));
  }

  /**
   * The rows of a query that selects an ascending `key`, from after its one parameter. They are read a page at a time,
   * so the connection is free between rows. Outside a transaction, each page is of the latest commit.
   */
  *paged<Row extends { key: unknown }>(source: string, start: Row['key'] = -1): Generator<Row> {
    for (let after = start; ;) {
      const page: Row[] = [];
      let size = 0;
      for (const row of this.sql(source).iterate(after) as Iterable<Row>) {
        page.push(row);
        for (const column in row) size += (row[column] as { length?: number } | null)?.length ?? 0;
        if (size > PAGE_BYTES || page.length === PAGE_ROWS) break;
      }
      if (page.length === 0) return;
      yield* page;
      after = page[page.length - 1].key;
    }
  }

  [Symbol.dispose](): void {
    this.close();
  }

  close(): void {
    this.db.close();
  }
}

/** A database on disk. Without a file it is private, and the system removes it even if the process is killed. */
export function scratchDatabase(schema: string, file = ''): Connection {
  const connection = new Connection(file);
  connection.db.exec(`PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; BEGIN; ${schema}`);
  return connection;
}
