import { Parser } from 'htmlparser2';

export interface Page {
  title: string;
  text: string;
  links: { href: string; text: string }[];
}

const words = (list: string) => new Set(list.split(' '));
const INVISIBLE = words('script style noscript template svg iframe select button');
/** What surrounds the content. A header or footer inside the main content is part of it. */
const FURNITURE = words('nav aside header footer');
const FURNITURE_ROLES = words('navigation banner contentinfo search');
/** Classes and ids that mark it in older pages. */
const FURNITURE_NAMES = /(^|\s)(nav(bar|header|footer)?|(sphinx)?sidebar|breadcrumbs?|footer)(\s|$)/;
/** The parser slows down with depth. */
const DEEPEST = 10_000;
const BLOCKS = words(
  'address article blockquote br caption dd details div dl dt figcaption h1 h2 h3 h4 h5 h6 hr li main ol p pre section summary table td th tr ul',
);

interface Context {
  invisible: boolean;
  furniture: boolean;
  main: boolean;
  article: boolean;
  title: boolean;
  heading: boolean;
  link?: { href: string; text: string };
}

const squeeze = (text: string) => text.replace(/\s+/g, ' ').trim();

/** A page's title, its main text and its links. */
export function parseHtml(html: string): Page {
  const found = { title: '', heading: '', main: '', body: '', furniture: '' };
  const links: Page['links'] = [];
  const stack: Context[] = [
    { invisible: false, furniture: false, main: false, article: false, title: false, heading: false },
  ];
  const current = () => stack[stack.length - 1];
  const write = (text: string) => {
    const { invisible, furniture, main, title, heading, link } = current();
    if (invisible) return;
    if (title) found.title += text;
    if (link) link.text += text;
    if (title) return;
    if (heading) found.heading += text;
    found[furniture ? 'furniture' : main ? 'main' : 'body'] += text;
  };

  new Parser({
    onopentag(name, attributes) {
      const outer = current();
      const main = name === 'main' || attributes.role === 'main';
      if (stack.length > DEEPEST) throw new RangeError(`its elements nest more than ${DEEPEST} deep`);
      const named =
        FURNITURE_ROLES.has(attributes.role) ||
        (/^(div|ul|table)$/.test(name) && FURNITURE_NAMES.test(`${attributes.class} ${attributes.id}`));
      const withinContent = name !== 'nav' && (outer.main || outer.article);
      const link = name === 'a' && attributes.href !== undefined ? { href: attributes.href, text: '' } : undefined;
      if (link) links.push(link);
      stack.push({
        // A heading's permanent link shows only a pilcrow.
        invisible:
          outer.invisible || INVISIBLE.has(name) || 'hidden' in attributes || attributes.class === 'headerlink',
        furniture: !main && (outer.furniture || (!withinContent && (named || FURNITURE.has(name)))),
        main: outer.main || main,
        article: outer.article || name === 'article',
        title: name === 'title' && found.title === '',
        heading: outer.heading || (name === 'h1' && found.heading === ''),
        link: link ?? outer.link,
      });
      if (BLOCKS.has(name) && !current().heading) write('\n');
    },
    ontext: (text) => write(text.replace(/\s+/g, ' ')),
    onclosetag(name) {
      if (BLOCKS.has(name)) write('\n');
      if (stack.length > 1) stack.pop();
    },
  }).end(html);

  const lines = (found.main.trim() || found.body.trim() || found.furniture).split('\n').map(squeeze);
  return {
    title: squeeze(found.title) || squeeze(found.heading),
    text: lines.filter(Boolean).join('\n'),
    links: links.map(({ href, text }) => ({ href, text: squeeze(text) })),
  };
}
