// Reads sysctls in the forms that people write them in.
import { isMapping } from '../../../lib/schema/normalize';

export interface TypedSysctl {
  /** Where the entry is in the settings. */
  readonly path: string;
  /** The name in its dotted form. It is undefined if the entry has no valid name. */
  readonly key?: string;
  /** The text to write to the kernel. It is undefined if the entry has no valid value. */
  readonly value?: string;
  readonly typed: unknown;
}

const KEY = /^[a-z]+(\.\w[\w-]*(\/[\w-]+)*)+$/;
const SWITCHES = new Map([
  ['true', '1'],
  ['false', '0'],
]);

/** As in sysctl.d, the first separator says which one is in use, and the other stands for a dot in a name. */
function keyOf(typed: string): string | undefined {
  const name = typed.replace(/^\/proc\/sys\//, '');
  const key = /^\w+\//.test(name) ? name.replace(/[./]/g, (separator) => (separator === '.' ? '/' : '.')) : name;
  return KEY.test(key) ? key : undefined;
}

function valueOf(typed: unknown): string | undefined {
  if (typeof typed === 'number') return Number.isSafeInteger(typed) ? `${typed}` : undefined;
  if (Array.isArray(typed)) {
    const numbers = typed.map(valueOf);
    return numbers.every((item) => /^-?\d+$/.test(item ?? '')) ? valueOf(numbers.join(' ')) : undefined;
  }
  const text = typeof typed === 'string' || typeof typed === 'boolean' ? `${typed}`.trim() : '';
  // `sysctl` prints several numbers with tabs between them.
  if (/^[\d \t-]+$/.test(text)) return text.replace(/\s+/g, ' ');
  return SWITCHES.get(text.toLowerCase()) ?? /^\P{Cc}+$/u.exec(text)?.[0];
}

/** A nested mapping continues the name, since that is what `pulumi config set --path` makes of a dotted one. */
export function readSysctls(mapping: Record<string, unknown>, prefix = ''): TypedSysctl[] {
  return Object.entries(mapping).flatMap(([part, typed]) => {
    const name = prefix + part.trim();
    if (isMapping(typed) && Object.keys(typed).length > 0) return readSysctls(typed, `${name}.`);
    return { path: `sysctls.${name}`, key: keyOf(name), value: valueOf(typed), typed };
  });
}
