import { escapeUTF8 } from 'entities';

/** HTML that is ours, and so needs no escaping. */
export class Markup {
  constructor(readonly text: string) {}
}

export type Content = Markup | string | number | false | undefined | Content[];

function written(content: Content): string {
  if (Array.isArray(content)) return content.map(written).join('');
  if (content instanceof Markup) return content.text;
  return content === false || content === undefined ? '' : escapeUTF8(String(content));
}

/** A template in which every value is text, unless it came from this template too. */
export function html(strings: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(strings.reduce((text, string, i) => text + written(values[i - 1]) + string));
}

export function table(head: Content[], rows: Content[][], className = 'figures'): Markup {
  const body = rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>\n`);
  return html`<table class="${className}"><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr>\n${body}</table>`;
}

export const STYLE = new Markup(`
:root { color-scheme: light dark; --line: light-dark(#dfe3e8, #363c44); --faint: light-dark(#646c76, #9aa3ad);
  --win: light-dark(#0b7f5f, #34c79c); --loss: light-dark(#c2410c, #f59266); }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1.5rem; font: 15px/1.5 system-ui, sans-serif; }
h2 { margin-top: 2.5rem; } h2, h3, td, th { overflow-wrap: anywhere; }
table { border-collapse: collapse; margin: .5rem 0; }
td, th { padding: .3rem .8rem .3rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
.figures td + td { font-variant-numeric: tabular-nums; white-space: nowrap; }
.hits { width: 100%; table-layout: fixed; } .hits th:first-child { width: 2rem; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)); gap: 0 2rem; align-items: start; }
small { color: var(--faint); font-weight: normal; }
.win { color: var(--win); } .loss { color: var(--loss); }
svg { width: 100%; height: 9rem; fill: currentColor; } svg line { stroke: var(--faint); vector-effect: non-scaling-stroke; }
summary { padding: .25rem 0; cursor: pointer; }
`);
