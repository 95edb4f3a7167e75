/* Everything is drawn by `element`, which takes text as text. Nothing is ever parsed as markup. */

export type Value = string | number | boolean;

interface Span {
  start: number;
  end: number;
}

interface Snippet {
  field: string;
  text: string;
  highlights: Span[];
  weights: (Span & { weight: number })[];
}

export interface Hit {
  id: string;
  score: number;
  document: Record<string, unknown>;
  ticket?: string;
  snippet?: Snippet;
  explanation: Record<string, { part: number } | undefined>;
}

export interface Result {
  hits: Hit[];
  words: { word: string; weight: number; documents: number }[];
  facets?: Record<string, { value: Value; count: number }[]>;
  correction?: string;
}

const TITLE_LENGTH = 200;

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string | undefined)[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== undefined));
  return node;
}

/** The style sheet draws a share as a shade or a width. */
function sized(share: number, className: string, title: string, ...children: (Node | string)[]): HTMLElement {
  const node = element('span', { className, title }, ...children);
  node.style.setProperty('--share', String(Math.max(0, share || 0)));
  return node;
}

export function queryWords({ words }: Result): HTMLElement[] {
  const heaviest = Math.max(...words.map(({ weight }) => weight));
  return words.map(({ word, weight, documents }) =>
    sized(
      weight / heaviest,
      'weighted',
      `In ${documents} documents`,
      `${word} `,
      element('small', {}, weight.toFixed(2)),
    ),
  );
}

function weighted({ text, highlights, weights }: Snippet): (Node | string)[] {
  const heaviest = Math.max(...weights.map(({ weight }) => weight));
  let at = 0;
  const nodes = weights.flatMap(({ start, end, weight }) => {
    const [gap, word] = [text.slice(at, start), text.slice(start, end)];
    const matches = highlights.some((span) => span.start < end && start < span.end);
    at = end;
    // Squared, since most of a text's words have about half the weight of its rarest.
    const shade = (weight / heaviest) ** 2;
    return [gap, sized(shade, 'weighted', `Weight ${weight.toFixed(2)}`, matches ? element('mark', {}, word) : word)];
  });
  return [...nodes, text.slice(at)];
}

function titleOf({ document: fields }: Hit): string | undefined {
  const value = Object.entries(fields).find(([name]) => /^(title|name)$/i.test(name))?.[1];
  return value && typeof value !== 'object' ? String(value).slice(0, TITLE_LENGTH) : undefined;
}

function hitItem(hit: Hit, best: number, onClick: (ticket: string) => Promise<string>): HTMLElement {
  const { id, score, snippet, explanation, ticket } = hit;
  const title = titleOf(hit);
  const isTitle = snippet !== undefined && snippet.text === title;
  const parts = ['keyword', 'semantic'].map((leg) => {
    const part = explanation[leg]?.part ?? 0;
    return sized(part / best, leg, `${leg} ${part.toFixed(3)}`);
  });
  const button = element('button', { title: 'Record a click on this hit, for training' }, 'Count a click');
  button.onclick = async () => {
    button.disabled = true;
    button.textContent = await onClick(ticket as string);
  };
  return element(
    'li',
    {},
    title === undefined ? undefined : element('h3', { dir: 'auto' }, ...(isTitle ? weighted(snippet) : [title])),
    snippet && !isTitle ? element('p', { dir: 'auto' }, ...weighted(snippet)) : undefined,
    element(
      'footer',
      {},
      element('span', { className: 'parts' }, ...parts),
      score.toFixed(2),
      element('bdi', {}, id),
      ticket === undefined ? undefined : button,
    ),
  );
}

export function column(mode: string, { hits }: Result, onClick: (ticket: string) => Promise<string>): HTMLElement {
  return element(
    'section',
    { ariaLabel: mode },
    element('h2', { className: mode }, mode),
    hits.length === 0 ? element('small', {}, 'Nothing found.') : undefined,
    element('ol', {}, ...hits.map((hit) => hitItem(hit, hits[0].score, onClick))),
  );
}

export function facet(
  field: string,
  counts: { value: Value; count: number }[],
  chosen: Set<Value>,
  onToggle: (value: Value) => void,
): HTMLElement {
  // A chosen value stays, so that it can be unchosen, even when nothing has it any more.
  const absent = [...chosen].filter((value) => !counts.some((known) => known.value === value));
  const boxes = [...absent.map((value) => ({ value, count: 0 })), ...counts].map(({ value, count }) =>
    element(
      'label',
      {},
      element('input', { type: 'checkbox', checked: chosen.has(value), onchange: () => onToggle(value) }),
      element('bdi', {}, String(value)),
      element('small', {}, count.toLocaleString('en')),
    ),
  );
  return element('section', {}, element('h2', {}, field), ...boxes);
}
