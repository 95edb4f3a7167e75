import { marked } from 'marked';
import { parseDocument } from 'yaml';
import { type Page, parseHtml } from './html.js';

const FRONT_MATTER = /^---[ \t]*\r?\n((?:[^\n]*\n)*?)---[ \t]*(?:\r?\n|$)/;

/** A Markdown page. Its title is that of its front matter, or else its first top-level heading. */
export function parseMarkdown(markdown: string): Page {
  const [front = '', yaml = ''] = FRONT_MATTER.exec(markdown) ?? [];
  const page = parseHtml(marked.parse(markdown.slice(front.length), { async: false }));
  const title = parseDocument(yaml, { schema: 'failsafe' }).get('title');
  return typeof title === 'string' && title ? { ...page, title } : page;
}
