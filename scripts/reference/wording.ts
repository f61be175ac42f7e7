import type { Key } from './keys';

const FEWEST_WORDS = 5;
const LEANS_ON_THE_KEY = /^(?:As|By|For|In|Its|Of|With|Within) /;
const POSSESSIVE_WITHOUT_NOUN = /\S+(?:'s|s')(?=[.,:;]|$)/;

/** Why a key's description is a fragment, with the remedy. Undefined if it reads as whole sentences. */
export function fragmentIn(description: string): string | undefined {
  const text = description.replace(/`[^`]*`/g, '`…`').replace(/\[([^\]]+)\]\([^)]+\)/g, '$1');
  const [first = ''] = text.split(/(?<=\.) /);
  const opening = LEANS_ON_THE_KEY.exec(text)?.[0].trim();
  const possessive = POSSESSIVE_WITHOUT_NOUN.exec(text)?.[0];

  if (!/^[A-Z`].*\.$/.test(text)) return 'start it with a capital letter, and end it with a full stop';
  if (opening) return `start with what the key is or does, not with "${opening}"`;
  if (possessive) return `put a noun after "${possessive}"`;
  if (first.split(' ').length < FEWEST_WORDS) {
    return `say what the key is or does in a first sentence of at least ${FEWEST_WORDS} words`;
  }
  return undefined;
}

/** One line for each of these keys, and of the keys below them, whose description is a fragment. */
export function fragments(keys: readonly Key[], prefix = ''): string[] {
  return keys.flatMap(({ name, meaning, forms }) => {
    const remedy = fragmentIn(meaning);
    return [
      ...(remedy ? [`${prefix}${name} is described by a fragment; ${remedy}`] : []),
      ...forms.flatMap((form) => fragments(form.keys, `${prefix}${name}${form.via}.`)),
    ];
  });
}
