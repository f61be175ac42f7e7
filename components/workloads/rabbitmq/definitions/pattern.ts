import escapeRegExp from 'lodash.escaperegexp';

/** Translates a RabbitMQ pattern (PCRE) into the closest JavaScript one. Returns undefined if it is malformed. */
export function compilePattern(pattern: string): RegExp | undefined {
  let flags = '';
  // Escapes and character classes are matched too, so that nothing inside them is taken for syntax. One that
  // is never closed runs to the end, or else the search would start again at each of its brackets.
  const tokens =
    /\\Q.*?(?:\\E|$)|\\.|\[\^?(?:\[:\w+:\]|\\.|[^\]\\])+(?:\]|\\?$)|\(\?(?:#[^)]*(?:\)|$)|[a-zA-Z-]+[:)]|P<|[>|])|[*+?}]\+/gs;
  const source = pattern.replace(tokens, (token) => {
    if (token.startsWith('\\Q')) return escapeRegExp(token.replace(/^\\Q|\\E$/g, ''));
    if (token.startsWith('\\')) return ANCHORS[token] ?? token;
    if (token.startsWith('[')) return token.replace(/\[:\w+:\]/g, (name) => CLASSES[name] ?? '\\s\\S');
    if (!token.startsWith('(')) return token.charAt(0);
    if (token.startsWith('(?#')) return token.endsWith(')') ? '' : token;
    if (token === '(?P<') return '(?<';
    if (/^\(\?[a-z]*i/.test(token)) flags = 'i';
    return token.endsWith(')') ? '' : '(?:';
  });
  try {
    return new RegExp(source, flags);
  } catch {
    return undefined;
  }
}

const ANCHORS: Record<string, string> = { '\\A': '^', '\\z': '$', '\\Z': '$' };
const CLASSES: Record<string, string> = {
  '[:alnum:]': 'a-zA-Z0-9',
  '[:alpha:]': 'a-zA-Z',
  '[:digit:]': '0-9',
  '[:lower:]': 'a-z',
  '[:upper:]': 'A-Z',
};
