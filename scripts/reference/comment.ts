import ts from 'typescript';
import { type Edit, EDITS, isEdit } from './edits';

export interface Comment {
  readonly meaning: string;
  /** From `@edit`. Without it, a key has its parent's. */
  readonly edit?: Edit;
  /** From `@default`, in words, for a default that the schema does not hold. */
  readonly fallback?: string;
}

/** Reads a JSDoc comment, and tells `complain` what is wrong with it. */
export function parseComment(source: string, complain: (problem: string) => void): Comment {
  const text = source.replace(/^\/\*\*|\*\/$|^\s*\*(?!\/)/gm, '').replace(/\s+/g, ' ');
  const [meaning = '', ...tags] = text.split(/ @(?=\w)/).map((part) => part.trim());
  if (!meaning) complain('has no description; give it a JSDoc comment');

  let edit: Edit | undefined;
  let fallback: string | undefined;
  for (const tag of tags) {
    const [name, ...words] = tag.split(' ');
    const value = words.join(' ');
    if (name === 'default' && value) fallback = value;
    else if (name === 'edit' && isEdit(value)) edit = value;
    else complain(`has "@${tag}"; use @default with a value, or @edit with one of ${Object.keys(EDITS).join(', ')}`);
  }
  return { meaning, edit, fallback };
}

/** From the text, since the compiler attaches no JSDoc to an array's elements. */
export function commentOn(node: ts.Node | undefined): string {
  if (!node) return '';
  const { text } = node.getSourceFile();
  const comments = (ts.getLeadingCommentRanges(text, node.pos) ?? []).map(({ pos, end }) => text.slice(pos, end));
  return comments.findLast((comment) => comment.startsWith('/**')) ?? '';
}
