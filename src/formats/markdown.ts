import { Marked } from 'marked';
import { parseDocument } from 'yaml';
import { type Page, parseHtml } from './html.js';

const FRONT_MATTER = /^(---|\+\+\+)[ \t]*\r?\n((?:[^\n]*\n)*?)\1[ \t]*(?:\r?\n|$)/;

// A tag inside a sentence is as often talked about as meant, and an unclosed <script> would hide the rest of the page.
const renderer = new Marked({
  renderer: { html: ({ text, block }) => (block || /^<\/?a\b/i.test(text) ? text : ' ') },
});

/** A Markdown page. Its title is that of its YAML or TOML front matter, or else its first top-level heading. */
export function parseMarkdown(markdown: string): Page {
  const [front = '', fence, settings = ''] = FRONT_MATTER.exec(markdown) ?? [];
  const page = parseHtml(renderer.parse(markdown.slice(front.length), { async: false }));
  // TOML's quoted strings are YAML's too.
  const yaml = fence === '+++' ? `title: ${/^title *=(.*)/m.exec(settings)?.[1] ?? ''}` : settings;
  const title = parseDocument(yaml, { schema: 'failsafe' }).get('title');
  return typeof title === 'string' && title ? { ...page, title } : page;
}
