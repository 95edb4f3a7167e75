import { createHmac, createSecretKey, type KeyObject, randomBytes, randomUUID } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Connection } from '../../index/connection.js';
import { DAY } from '../../index/filters/values.js';
import { CLICK_LOG } from '../formats/clicks.js';
import { sameSecret } from './guard.js';
import { Refusal } from './refusal.js';

/** Each hit's ticket holds its query, and people do not type longer ones. */
const LONGEST_QUERY = 500;
/** No person clicks on more in a day. */
const DAILY_CLICKS = 500;

const VISITORS_FILE = 'visitors.sqlite';
const PURGE_MS = 3_600_000;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS clicks (query TEXT NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS visitors.secret (one INTEGER PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS visitors.recent (
    ticket TEXT PRIMARY KEY, visitor TEXT NOT NULL, document TEXT NOT NULL, time INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS visitors.recentVisitors ON recent (visitor, document);
  CREATE INDEX IF NOT EXISTS visitors.recentTimes ON recent (time);`;

/**
 * The clicks on what a server has served, for `train`. Only a hit's signed ticket makes one. A ticket is good for a day,
 * so only a day's worth of who clicked is kept, as hashes and in a file that no backup takes. Servers of one index
 * share both files.
 */
export class ClickLog {
  private readonly connection: Connection;
  private readonly secret: KeyObject;
  private readonly purging: NodeJS.Timeout;

  constructor(folder: string) {
    const [file, visitors] = [CLICK_LOG, VISITORS_FILE].map((name) => join(folder, name));
    for (const path of [file, visitors]) closeSync(openSync(path, 'a', 0o600));
    this.connection = new Connection(file);
    const { db } = this.connection;
    db.prepare('ATTACH ? AS visitors').run(visitors);
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;
             PRAGMA synchronous = NORMAL; PRAGMA visitors.synchronous = NORMAL; ${SCHEMA}`);
    db.prepare('INSERT OR IGNORE INTO secret VALUES (1, ?)').run(randomBytes(32));
    this.secret = createSecretKey(db.prepare('SELECT value FROM secret').pluck().get() as Buffer);
    this.purge();
    // A file that is busy now is purged next time.
    this.purging = setInterval(() => Promise.try(() => this.purge()).catch(() => {}), PURGE_MS).unref();
  }

  /** What signs the hits of one search. */
  ticketsFor(query: string): (id: string) => string | undefined {
    if (query.length > LONGEST_QUERY) return () => undefined;
    const search = [Date.now(), randomUUID().slice(0, 8), query];
    return (id) => {
      const content = Buffer.from(JSON.stringify([...search, id])).toString('base64url');
      return `${content}.${this.sign('ticket', content)}`;
    };
  }

  /**
   * Says whether the click counted. Anyone can get a new ticket by searching again, and can spell a query in many
   * ways, so a visitor also counts only once a day for each document.
   */
  record(ticket: string, visitorName: string): boolean {
    const [content] = ticket.split('.');
    const signature = this.sign('ticket', content);
    if (!sameSecret(ticket, `${content}.${signature}`))
      throw new Refusal(
        400,
        'BAD_CLICK',
        'The ticket is not one that this server gave. Send a hit\'s "ticket" as it came.',
      );
    const [served, , query, id] = JSON.parse(Buffer.from(content, 'base64url').toString());
    const now = Date.now();
    if (now - served > DAY) throw new Refusal(400, 'BAD_CLICK', 'The ticket is more than a day old.');

    const { connection } = this;
    const [visitor, document] = [this.sign('visitor', visitorName), this.sign('document', visitorName, id)];
    const count = connection.db.transaction(() => {
      this.purge();
      if (connection.sql('SELECT 1 FROM recent WHERE ticket = ?').get(signature)) return false;
      const { clicks, repeats } = connection
        .sql('SELECT count(*) AS clicks, total(document = ?) AS repeats FROM recent WHERE visitor = ?')
        .get(document, visitor) as { clicks: number; repeats: number };
      if (clicks >= DAILY_CLICKS) {
        throw new Refusal(
          429,
          'TOO_MANY_CLICKS',
          `One visitor has sent ${DAILY_CLICKS} clicks in a day. If it speaks for many, use --trust-proxies, or send "visitor" with the token.`,
        );
      }
      connection.sql('INSERT INTO recent VALUES (?, ?, ?, ?)').run(signature, visitor, document, now);
      // The day alone, since the moment would tie a query to its visitor.
      if (repeats === 0) connection.sql('INSERT INTO clicks VALUES (?, ?, ?)').run(query, id, now - (now % DAY));
      return repeats === 0;
    });
    return count.immediate();
  }

  close(): void {
    clearInterval(this.purging);
    this.connection.close();
  }

  private purge(): void {
    this.connection.sql('DELETE FROM recent WHERE time < ?').run(Date.now() - DAY);
  }

  private sign(...parts: string[]): string {
    return createHmac('sha256', this.secret).update(JSON.stringify(parts)).digest('base64url').slice(0, 22);
  }
}
