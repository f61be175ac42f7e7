// Pulumi hands the program a section as plain JSON, in which a `secure:` value looks like any other. The checks and the
// resource graph need plain values, so this file marks them as secret again at the point where they reach a resource.
import * as pulumi from '@pulumi/pulumi';
import escapeRegExp from 'lodash.escaperegexp';

/** The values under these keys are passed on to other programs, and may hold anything. */
const FREE_FORM_KEYS = /^(values|config|extraArgs|cri|resources|annotations|commands|files|agentEnv)$/i;
// A shorter value would turn up by chance inside names and addresses, so it counts only as a whole word.
const SHORTEST_DISTINCT = 8;

const entriesOf = (value: unknown): [string, unknown][] =>
  typeof value === 'object' ? Object.entries(value ?? {}) : [];

const textsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : entriesOf(value).flatMap(([, item]) => textsIn(item));

const freeFormTexts = (value: unknown): string[] =>
  entriesOf(value).flatMap(([key, item]) => (FREE_FORM_KEYS.test(key) ? textsIn(item) : freeFormTexts(item)));

function encryptedIn(written: unknown, plain: unknown): string[] {
  const entries = entriesOf(written);
  if (entries.map(([key]) => key).join() === 'secure')
    return typeof plain === 'string' ? [plain] : freeFormTexts(plain);
  return entries.flatMap(([key, item]) => encryptedIn(item, (plain as Record<string, unknown> | undefined)?.[key]));
}

/**
 * Finds the secure values in a section that Pulumi reports as secret. `written` is the section in the stack file. If that
 * shows none, because they come from another file or an ESC environment, all the section's free-form text counts.
 */
export function secureTextsOf(plain: unknown, written: unknown): string[] {
  const found = encryptedIn(written, plain);
  return (found.length > 0 ? found : freeFormTexts(plain)).filter((text) => text.trim());
}

/** Returns a function that marks as secret each part of a value that contains one of the texts. */
export function concealer(texts: readonly string[]): <T>(value: T) => T {
  if (texts.length === 0) return (value) => value;
  const patterns = texts.map((text) => {
    const escaped = escapeRegExp(text.trim());
    return text.trim().length < SHORTEST_DISTINCT ? `(?<![\\w./-])${escaped}(?![\\w./-])` : escaped;
  });
  // Case is ignored, since some settings are converted to lower case before they reach a resource.
  const pattern = new RegExp(patterns.join('|'), 'i');
  function conceal(value: unknown): unknown {
    if (typeof value === 'string') return pattern.test(value) ? pulumi.secret(value) : value;
    if (pulumi.Output.isInstance(value)) {
      return value.apply((known) => (textsIn(known).some((text) => pattern.test(text)) ? pulumi.secret(known) : known));
    }
    if (value instanceof Promise) return value.then(conceal);
    if (Array.isArray(value)) return value.map(conceal);
    const isPlain = typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;
    return isPlain ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, conceal(item)])) : value;
  }
  return conceal as <T>(value: T) => T;
}

/** Conceals the texts in every resource's inputs. Apply the returned function to the stack's outputs. */
export function keepSecret(texts: readonly string[]): <T>(value: T) => T {
  const conceal = concealer(texts);
  if (texts.length > 0)
    pulumi.runtime.registerStackTransformation(({ props, opts }) => ({ props: conceal(props), opts }));
  return conceal;
}
