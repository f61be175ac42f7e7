export type Values = Record<string, unknown>;

/** Pulumi's protocol uses this value for a string that a preview doesn't know yet. */
export const UNKNOWN = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';
/** These stand for an unknown boolean, number, list and object. The engine uses them only sometimes. */
const OTHER_UNKNOWNS = [
  '1c4a061d-8072-4f0a-a4cb-0ff528b18fe7',
  '3eeb2bf0-c639-47a8-9e75-3b44932eb421',
  '6a19a0b0-7e62-4c92-b797-7f8e31da9cc2',
  'dd056dcd-154b-4c76-9bd3-c8f88648b5ff',
];
const SIGNATURE_KEY = '4dabf18193072939515e22adb298388d';
const SECRET_SIGNATURE = '1b47061264138c4ac30d75fd1eb44270';

export const isObject = (value: unknown): value is Values => typeof value === 'object' && value !== null;

/** Unwraps secrets, drops unset properties, and turns every kind of unknown into `UNKNOWN`. */
export function plain(values: Values): Values {
  const simplify = (_key: string, value: unknown): unknown => {
    if (isObject(value) && value[SIGNATURE_KEY] === SECRET_SIGNATURE) return value.value ?? undefined;
    return OTHER_UNKNOWNS.includes(value as string) ? UNKNOWN : (value ?? undefined);
  };
  return JSON.parse(JSON.stringify(values, simplify)) as Values;
}

/** Follows a path as far as it leads. It ends early at an unknown, which stands for everything inside it. */
export function valueAt(root: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[String(key)] : value), root);
}
