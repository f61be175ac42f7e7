// Reads flags as a program's own parser does: their names, their types, and whether they may repeat.
import type { Problem } from '../../../../lib/schema/problems';
import { parseTaint } from '../../../../lib/schema/kubernetes';
import type { Option } from './options';
import { type Build, type Flags, type Program, PROGRAM_NAMES, valuesOf } from './program';
import { nameFault, typeOf } from './table';
import { address, bool, type Check, duration, float, form, int32, int64, quantity, uint32, uint64 } from './values';

interface FlagType {
  readonly check?: Check;
  /** Whether a value is a list of items, separated by commas. */
  readonly splits?: boolean;
  /** Whether nothing between two commas, or after the last one, is an item too. */
  readonly keepsEmpty?: boolean;
  readonly repeats?: boolean;
}

const list = (check?: Check): FlagType => ({ check, splits: true, repeats: true });
const pairs = list(form(/=/, 'KEY=VALUE pairs, separated by commas'));

function isPortRange(text: string): boolean {
  const [, first, sign, second] = /^\s*(\d+)(?:([-+])(\d+))?\s*$/.exec(text) ?? [];
  const last = Number(second ?? first) + (sign === '+' ? Number(first) : 0);
  return text === '' || (Number(first) <= last && last <= 65535);
}

/** The keys are the names that the programs give their types. Any other type takes any text. */
const TYPES: Partial<Record<string, FlagType>> = {
  bool: { check: bool },
  duration: { check: duration },
  float: { check: float },
  float32: { check: float },
  int: { check: int64 },
  int32: { check: int32 },
  int64: { check: int64 },
  ip: { check: address },
  quantity: { check: quantity },
  string: {},
  uint: { check: uint64 },
  uint32: { check: uint32 },
  uint64: { check: uint64 },
  Level: { check: form(/^[+-]?\d{1,9}$/, 'a whole number') },
  portRange: { check: form(isPortRange, 'a range of ports such as 30000-32767') },
  strings: { ...list(), keepsEmpty: true },
  stringArray: { repeats: true },
  namedCertKey: {
    repeats: true,
    check: form(/^[^,:]+,[^,:]+(:\s*\S.*)?$/, 'CERTIFICATE,KEY or CERTIFICATE,KEY:DOMAIN,DOMAIN'),
  },
  'reserved-memory': {
    repeats: true,
    check: form(/^(\d+:[^:=;]+=[^:;]+(;|$))*$/, 'a reservation such as 0:memory=1Gi'),
  },
  int32Slice: list(int32),
  mapStringString: pairs,
  stringToString: { repeats: true, check: pairs.check },
  'pattern=N,...': list(form(/^[^=]+=\d+$/, 'PATTERN=LEVEL pairs, separated by commas')),
  '[]v1.Taint': { splits: true, keepsEmpty: true, check: form(isTaint, 'taints such as key=value:NoSchedule') },
  urls: {
    splits: true,
    check: form(
      /^\s*(https?:\/\/[^/]*:\d+|unixs?:\/\/.+)\s*$/,
      'URLs with a port and no path, such as http://0.0.0.0:2381',
    ),
  },
};

function isTaint(text: string): boolean {
  const taint = parseTaint(text);
  return taint !== undefined && !/\s/.test(text) && text.endsWith(taint.effect);
}

/** These flags are not read as the name of their type says. */
function specialType(program: Program, name: string): FlagType | undefined {
  if (/^eviction-(hard|soft)$/.test(name)) return list(form(/</, 'thresholds such as memory.available<500Mi'));
  if (name === 'oidc-required-claim') return { repeats: true, check: form(/=/, 'CLAIM=VALUE') };
  if (name === 'runtime-config' || name === 'node-labels') return list();
  if (program === 'etcd' && /^(feature-gates|cipher-suites)$/.test(name)) return { splits: true };
  return undefined;
}

const ENDING_FLAGS = ['help', 'version', 'write-config-to'];

function unknownFlag(program: Program, name: string, values: readonly string[], minor: number): string | undefined {
  const what = `a flag of ${PROGRAM_NAMES[program]}`;
  if (values.length === 1 && values[0] === '') {
    const cause = 'Inside { }, YAML ends a value at a comma and reads the rest as a key';
    return `has no value, and is not ${what}. ${cause}; put the whole value in quotes`;
  }
  const fault = nameFault(program, name, minor, what);
  return (
    fault ?? (/^[a-z\d][a-z\d-]*$/.test(name) ? undefined : "is not a flag's name; use letters, digits and hyphens")
  );
}

export interface CommandLine {
  readonly problems: Problem[];
  /** The flags that have no problem. */
  readonly options: Map<string, Option>;
}

export function readFlags(program: Program, flags: Flags, { minor, distribution }: Build): CommandLine {
  const result: CommandLine = { problems: [], options: new Map() };
  for (const [path, given] of Object.entries(flags)) {
    const values = valuesOf(given);
    const typeName = typeOf(program, path, minor);
    if (!typeName) {
      const message = unknownFlag(program, path, values, minor);
      if (message) result.problems.push({ path, message });
      continue;
    }
    const { check, splits, keepsEmpty, repeats } = specialType(program, path) ?? TYPES[typeName] ?? list();
    const items = values
      .flatMap((value) => (splits ? value.split(',').filter((item) => item || (keepsEmpty && value)) : [value]))
      // MicroK8s replaces the variables of its environment, whose values are not known here.
      .filter((item) => !(distribution === 'microk8s' && check && item.includes('$')));
    const faults = items.flatMap((item) => check?.(item) ?? []);
    if (values.length > 1 && !repeats) {
      faults.push(`counts only once, so it can't be a list; give one value${splits ? ', with commas in it' : ''}`);
    }
    if (ENDING_FLAGS.includes(path) && items.some((item) => item && item !== 'false')) {
      faults.push(`makes ${PROGRAM_NAMES[program]} exit at once; remove it`);
    }
    result.problems.push(...faults.map((message) => ({ path, message })));
    if (faults.length === 0 && values.length > 0) result.options.set(path, { path, items });
  }
  return result;
}
