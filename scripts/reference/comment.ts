import ts from 'typescript';

export interface Comment {
  readonly meaning: string;
  /** From `@default`, in words, for a default that the schema does not hold. */
  readonly fallback?: string;
}

/** Reads a JSDoc comment, and tells `complain` what is wrong with it. */
export function parseComment(source: string, complain: (problem: string) => void): Comment {
  const text = source.replace(/^\/\*\*|\*\/$|^\s*\*(?!\/)/gm, '').replace(/\s+/g, ' ');
  const [meaning = '', ...tags] = text.split(/ @(?=\w)/).map((part) => part.trim());
  if (!meaning) complain('has no description; give it a JSDoc comment');

  let fallback: string | undefined;
  for (const tag of tags) {
    const [name, ...words] = tag.split(' ');
    const value = words.join(' ');
    if (name === 'default' && value) fallback = value;
    else complain(`has "@${tag}"; the only tag is @default, with a value`);
  }
  return { meaning, fallback };
}

/** The JSDoc comment before a declaration, exactly as it is written. */
export function commentOn(node: ts.Node | undefined): string {
  if (!node) return '';
  const { text } = node.getSourceFile();
  const comments = (ts.getLeadingCommentRanges(text, node.pos) ?? []).map(({ pos, end }) => text.slice(pos, end));
  return comments.findLast((comment) => comment.startsWith('/**')) ?? '';
}
