// Reads a KubeletConfiguration or a KubeProxyConfiguration as its program does: the fields' names and types.
import type { Problem } from '../../../../lib/schema/problems';
import type { Option } from './options';
import { entriesOf, isMisspelling, typeOf } from './table';
import { amountOf, type Check, duration, int32, int64, quantity, uint32 } from './values';

export type Config = Readonly<Record<string, unknown>>;

const KINDS = { kubeletConfig: 'KubeletConfiguration', kubeProxyConfig: 'KubeProxyConfiguration' };

const isMapping = (value: unknown): value is Config => typeof value === 'object' && !!value && !Array.isArray(value);
const isScalar = (value: unknown): value is string | number | boolean =>
  ['string', 'number', 'boolean'].includes(typeof value);

function shown(value: unknown): string {
  if (isScalar(value)) return typeof value === 'string' ? `the text "${value}"` : String(value);
  return Array.isArray(value) ? 'a list' : 'a mapping';
}

const INTEGERS: Partial<Record<string, Check>> = { int32, int64, uint32 };

function typeFault(type: string, value: unknown): string | undefined {
  const must = (isRight: boolean, description: string): string | undefined =>
    isRight ? undefined : `must be ${description}, not ${shown(value)}`;
  const integer = INTEGERS[type];
  if (integer) return must(Number.isInteger(value), 'a whole number') ?? integer(BigInt(value as number).toString());
  switch (type) {
    case 'durationOrNanoseconds':
      return Number.isInteger(value) ? undefined : typeFault('duration', value);
    case 'bool':
      return must(typeof value === 'boolean', 'true or false');
    case 'float':
      return must(typeof value === 'number', 'a number');
    case 'string':
      return must(typeof value === 'string', isScalar(value) ? 'text in quotes' : 'text');
    case 'duration':
      return (
        must(typeof value === 'string', 'a duration with its unit, such as 0s or 1h30m') ?? duration(value as string)
      );
    case 'quantity':
      return isScalar(value) ? quantity(String(value).trim()) : must(false, 'a quantity such as 512Mi');
    case 'list':
      return must(Array.isArray(value), 'a list, such as [a, b]');
    case 'map':
    case 'object':
      return must(isMapping(value), 'a mapping, such as { key: value }');
    default:
      return undefined;
  }
}

/** For most fields, zero or an empty text selects the default. These take it as it is. */
const KEEPING_ZERO = [
  ...['containerLogMaxFiles', 'containerLogMaxWorkers', 'containerLogMonitorInterval', 'cpuCFSQuotaPeriod'],
  ...['imageGCHighThresholdPercent', 'imageGCLowThresholdPercent', 'maxParallelImagePulls', 'memoryThrottlingFactor'],
];

function itemsOf(type: string, path: string, value: unknown): string[] | undefined {
  if (type === 'list')
    return (value as unknown[]).map((item) => (isScalar(item) ? String(item) : JSON.stringify(item)));
  if (type === 'map') {
    return Object.entries(value as Config).flatMap(([key, item]) => (isScalar(item) ? `${key}=${item}` : []));
  }
  if (!isScalar(value)) return undefined;
  const isZero = value === '' || value === 0 || (type === 'duration' && amountOf(String(value)) === 0);
  return isZero && !KEEPING_ZERO.includes(path) ? undefined : [String(value)];
}

export interface ConfigFile {
  readonly problems: Problem[];
  /** The fields that have no problem. */
  readonly options: Map<string, Option>;
}

export function readConfig(section: keyof typeof KINDS, config: Config, minor: number): ConfigFile {
  const problems: Problem[] = [];
  const options = new Map<string, { path: string; items: string[] }>();

  /** The programs ignore a field that they don't know, so one is refused only if it is plainly a mistake. */
  function unknownField(key: string, parent: Config, prefix: string): string | undefined {
    const fields = entriesOf(section, minor).map(({ name }) => name);
    const siblings = fields.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
    const meant = siblings.find((name) => isMisspelling(key, name));
    if (meant) return `is not a field of ${KINDS[section]}; use "${meant}"`;
    const homes = fields.filter((name) => !name.includes('*') && `.${name}`.endsWith(`.${key}`));
    if (homes.length > 0) return `is not a field of ${KINDS[section]} here; move it to ${homes.join(' or ')}`;
    if (parent[key] !== null || !Object.values(parent).some(isScalar)) return undefined;
    const cause = 'Inside { }, YAML ends a value at a comma and reads the rest as a key';
    return `has no value, and is not a field of ${KINDS[section]}. ${cause}; put the whole value in quotes`;
  }

  function readFields(object: Config, fieldPrefix: string, pathPrefix: string): void {
    for (const [key, value] of Object.entries(object)) {
      const [field, path] = [fieldPrefix + key, pathPrefix + key];
      if (!key.includes('.') && typeOf(section, field, minor)) read(value, field, path);
      else {
        const message = unknownField(key, object, fieldPrefix);
        if (message) problems.push({ path, message });
      }
    }
  }

  /** `field` is the name in the table, which has `*` where `path` has an index or a map's key. */
  function read(value: unknown, field: string, path: string): void {
    if (value === null || value === undefined) return;
    const type = typeOf(section, field, minor) ?? '';
    const message = typeFault(type, value);
    if (message) return void problems.push({ path, message });

    const before = problems.length;
    if (type === 'object') readFields(value as Config, `${field}.`, `${path}.`);
    if (type === 'list') (value as unknown[]).forEach((item, index) => read(item, `${field}.*`, `${path}[${index}]`));
    if (type === 'map') Object.entries(value).forEach(([key, item]) => read(item, `${field}.*`, `${path}.${key}`));
    const items = itemsOf(type, path, value);
    if (!items || problems.length > before) return;
    // One option collects a field of all the items of a list, and has the list's path.
    const option = options.get(field) ?? { path: path.replace(/\[\d+].*/, ''), items: [] };
    options.set(field, option);
    for (const item of items) option.items.push(item);
  }

  readFields(config, '', '');
  return { problems, options };
}
