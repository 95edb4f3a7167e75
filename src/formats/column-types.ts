import dayjs from 'dayjs';
import customParseFormat from 'dayjs/plugin/customParseFormat.js';
import utc from 'dayjs/plugin/utc.js';
import type { Leaf } from '../../index/paths.js';

dayjs.extend(customParseFormat);
dayjs.extend(utc);

/** One way to read a cell. Undefined if the cell cannot be read that way. */
type Reading = (cell: string) => Leaf | undefined;

/** How spreadsheets and databases write "no value". */
const MISSING = /^(|-|—|n\/?a|#n\/a|null|none|nan|\\n)$/i;
/** Longer runs of digits are codes, which a double would round. */
const EXACT_DIGITS = 15;

/** Leading zeros mark a code, not a quantity. */
function numbers(point: string, groups: string): Reading {
  const whole = `0|[1-9]\\d*|[1-9]\\d{0,2}(?:[${groups}]\\d{3})+`;
  const form = new RegExp(`^([-−+]?)[$€£¥]? ?(${whole})?(?:[${point}](\\d+))?(e[-+]\\d+)?(?:\\s?[$€£¥])?$`, 'i');
  return (cell) => {
    const [, sign, integer = '', fraction = '', exponent = ''] = form.exec(cell) ?? [];
    const digits = integer.replace(/\D/g, '');
    // A plus before a long run of digits is a telephone number.
    if (digits + fraction === '' || digits.length > (sign === '+' ? 6 : EXACT_DIGITS)) return undefined;
    return Number(`${sign.replace('−', '-')}${digits}.${fraction}0${exponent}`);
  };
}

const booleans: Reading = (cell) => (/^(true|false)$/i.test(cell) ? cell.length === 4 : undefined);

const TIME = /[ T,]+(\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?$/i;

/** Dates become ISO 8601, which filters can compare. */
function dates(...formats: string[]): Reading {
  return (cell) => {
    if (cell.length > 40 || !/\d.*\D.*\d/.test(cell)) return undefined;
    // 2020.1.5 is a release; a date with points and the year first is padded.
    if (/^\d{4}\.(?!\d\d\.\d\d)/.test(cell)) return undefined;
    const time = TIME.exec(cell);
    const parts = cell
      .slice(0, time?.index)
      .replace(/(?<=^\d\d?\/\d\d?\/)\d\d$/, (year) => String(dayjs(year, 'YY').year()))
      .split(/[-/., ]+/)
      .map((part) =>
        part
          .replace(/^0(?=\d$)/, '')
          .replace(/^\p{L}{3,}$/u, (month) => month[0].toUpperCase() + month.slice(1).toLowerCase()),
      );
    const day = formats.map((format) => dayjs.utc(parts.join(' '), format, true)).find((date) => date.isValid());
    if (!day || !time) return day?.format('YYYY-MM-DD');
    const [, hour, minute, second = '0', half] = time;
    const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
    return day.hour(hours).minute(Number(minute)).second(Number(second)).format('YYYY-MM-DD[T]HH:mm:ss');
  };
}

const UNMISTAKABLE_DATES = ['YYYY M D', 'D MMM YYYY', 'D MMMM YYYY', 'MMM D YYYY', 'MMMM D YYYY'];
const SPACES = " '’";

/** Works out what a table's column holds, by ruling out each reading that fails on some cell. */
export class ColumnType {
  private readings: Reading[];
  /** Cells that some reading fits, less those that are just words, such as "ask" or #DIV/0! among prices. */
  private majority = 0;
  /** The first cell on which two readings disagreed. */
  private disputed?: string;
  private currency?: string;

  constructor(delimiter: string) {
    this.readings = [
      numbers('.', `,${SPACES}`),
      // Where commas part the cells, they are not decimal marks; and only beside semicolons do points group digits.
      ...(delimiter === ',' ? [] : [numbers(',', delimiter === ';' ? `.${SPACES}` : SPACES)]),
      booleans,
      dates('D M YYYY', ...UNMISTAKABLE_DATES),
      dates('M D YYYY', ...UNMISTAKABLE_DATES),
    ];
  }

  observe(cell: string): void {
    if (this.readings.length === 0 || MISSING.test(cell)) return;
    const plain = cell.normalize('NFKC');
    const values = this.readings.map((reading) => reading(plain));
    const wordy = values.every((value) => value === undefined) && /^(\D*|#DIV\/0!)$/.test(plain);
    this.majority += wordy ? -1 : 1;
    if (wordy) return;
    const currency = /[$€£¥]/.exec(plain)?.[0];
    this.currency ??= currency;
    // Amounts in two currencies are not one quantity, and as numbers they could never be told apart again.
    const mixed = currency !== undefined && currency !== this.currency;
    this.readings = this.readings.filter((_, i) => values[i] !== undefined && !mixed);
    const distinct = new Set(values.filter((value) => value !== undefined));
    if (distinct.size > 1) this.disputed ??= cell;
  }

  /** A cell that has two meanings which the rest of the column does not settle, such as 01/02/2024 or 1,234. */
  get ambiguous(): string | undefined {
    return this.readings.length > 1 && this.majority > 0 ? this.disputed : undefined;
  }

  /** A cell's value, once the whole column has been observed. An ambiguous column stays text. */
  read(cell: string): Leaf | null {
    if (this.majority <= 0 || this.readings.length === 0 || this.ambiguous !== undefined) return cell;
    return MISSING.test(cell) ? null : (this.readings[0](cell.normalize('NFKC')) ?? cell);
  }
}
