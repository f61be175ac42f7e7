import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import Ajv, { type ErrorObject, type SchemaObject, type ValidateFunction } from 'ajv';
import { IPv4, IPv6 } from 'ipaddr.js';
import { rejectParameters } from './errors';
import { parseList, parseProperties, type Properties } from './property-string';

/** A parameter in Proxmox's own dialect of JSON Schema. */
interface Parameter {
  type?: string;
  optional?: 0 | 1;
  enum?: string[] | null;
  minimum?: number | string;
  maximum?: number | string;
  maxLength?: number;
  pattern?: string;
  requires?: string;
  /** The name of a format, or the parts of a property string. */
  format?: string | Parameters;
  default_key?: 1;
  alias?: string;
  keyAlias?: string;
}
type Parameters = Record<string, Parameter>;
type Paths = Record<string, Record<string, { parameters: { properties?: Parameters } }>>;

const PCI_PART = /^((host|mdev|romfile)=[^,]+|mapping=[a-z][\w-]+|(pcie|rombar|x-vga|legacy-igd)=[01])$/i;

function isIpConfig(value: string): boolean {
  const { ip, gw, ip6, gw6, ...unknown } = parseProperties(value);
  const isFamily = (
    family: typeof IPv4 | typeof IPv6,
    keywords: string[],
    address?: string,
    gateway?: string,
  ): boolean =>
    address === undefined || keywords.includes(address)
      ? gateway === undefined
      : family.isValidCIDR(address) && (gateway === undefined || family.isValid(gateway));
  return (
    Object.keys(unknown).length === 0 && isFamily(IPv4, ['dhcp'], ip, gw) && isFamily(IPv6, ['dhcp', 'auto'], ip6, gw6)
  );
}

/** The named formats that a mistake in a stack file could break. */
const FORMATS: Record<string, (value: string) => boolean> = {
  'address-list': (value) => parseList(value).every((address) => isIP(address)),
  'dns-name': (value) => value.split('.').every((label) => /^[a-z\d]([a-z\d-]*[a-z\d])?$/i.test(label)),
  'mac-addr': (value) => /^[\da-f][02468ace](:[\da-f]{2}){5}$/i.test(value),
  'pve-configid': (value) => /^[a-z][\w-]+$/i.test(value),
  'pve-ha-resource-id-list': (value) => parseList(value).every((sid) => /^(vm|ct):\d+$/.test(sid)),
  'pve-ha-resource-or-vm-id': (value) => /^((vm|ct):)?\d+$/.test(value),
  'pve-qm-hostpci': (value) => value.split(',').every((part) => PCI_PART.test(part)),
  'pve-tag-list': (value) => parseList(value).every((tag) => /^\w[\w+.-]*$/.test(tag)),
  'pve-qm-ipconfig': isIpConfig,
  urlencoded: (value) => /^[-%\w.!~*'()]*$/.test(value),
};

/** Checks requests against the schema that Proxmox publishes with its API viewer. */
export class ApiSchema {
  private readonly paths: Paths;
  private readonly ajv = new Ajv({
    allErrors: true,
    coerceTypes: true,
    strict: false,
    // Each validator runs only a few times, so compiling it is most of its cost.
    code: { optimize: false },
    validateSchema: false,
    unicodeRegExp: false,
    formats: FORMATS,
  });
  private readonly validators = new Map<Parameters, ValidateFunction>();

  private static readonly byFile = new Map<string, ApiSchema>();

  /** Servers in one process share a schema, and so its compiled validators. */
  static of(file: string): ApiSchema {
    const schema = ApiSchema.byFile.get(file) ?? new ApiSchema(file);
    ApiSchema.byFile.set(file, schema);
    return schema;
  }

  private constructor(file: string) {
    this.paths = (JSON.parse(readFileSync(file, 'utf8')) as { paths: Paths }).paths;
  }

  check(method: string, path: string, params: Properties): void {
    const definition = this.paths[path]?.[method];
    if (!definition) return;
    const errors = this.problems((definition.parameters.properties ??= {}), params);
    if (Object.keys(errors).length > 0) rejectParameters(errors);
  }

  private problems(parameters: Parameters, values: Properties): Properties {
    const validate = this.validators.get(parameters) ?? this.ajv.compile(toJsonSchema(parameters));
    this.validators.set(parameters, validate);
    validate({ ...values });
    const problems = Object.fromEntries((validate.errors ?? []).map(describe));

    for (const [name, value] of Object.entries(values)) {
      const { format } = parameters[name] ?? parameters[name.replace(/\d+$/, '[n]')] ?? {};
      if (typeof format !== 'object') continue;
      const [first] = Object.entries(this.problems(format, parseParts(format, value)));
      if (first) problems[name] = `invalid format - format error\n${name}.${first.join(': ')}`;
    }
    return problems;
  }
}

function parseParts(format: Parameters, text: string): Properties {
  const defaultKey = Object.keys(format).find((key) => format[key]?.default_key);
  const parts: Properties = {};
  for (const [key, value] of Object.entries(parseProperties(text, defaultKey))) {
    const { alias = key, keyAlias } = format[key] ?? {};
    parts[alias] = value;
    if (keyAlias) parts[keyAlias] = key;
  }
  return parts;
}

function toJsonSchema(parameters: Parameters): SchemaObject {
  const entries = Object.entries(parameters).filter(([, { alias }]) => !alias);
  return {
    type: 'object',
    additionalProperties: false,
    patternProperties: Object.fromEntries(
      entries.map(([name, rule]) => [`^${name.replace('[n]', '\\d+')}$`, toRule(rule)]),
    ),
    required: entries.filter(([, { optional }]) => !optional).map(([name]) => name),
    dependencies: Object.fromEntries(entries.flatMap(([name, { requires }]) => (requires ? [[name, [requires]]] : []))),
  };
}

function toRule({ type, minimum, maximum, maxLength, pattern, format, enum: choices }: Parameter): SchemaObject {
  if (type === 'boolean') return { enum: ['0', '1', 'off', 'on', 'no', 'yes', 'false', 'true'] };
  return {
    type: type === 'integer' || type === 'number' ? type : 'string',
    enum: choices ?? undefined,
    minimum: minimum === undefined ? undefined : Number(minimum),
    maximum: maximum === undefined ? undefined : Number(maximum),
    maxLength,
    // The schema's patterns use Perl's syntax.
    pattern: pattern && `^(?:${pattern.replace(/\(\?\^\w*:/g, '(?:').replaceAll('{,', '{0,')})$`,
    format: typeof format === 'string' && format in FORMATS ? format : undefined,
  };
}

function describe({ instancePath, params, message = 'invalid' }: ErrorObject): [string, string] {
  const { additionalProperty, missingProperty } = params as Partial<Properties>;
  if (additionalProperty !== undefined) {
    return [
      additionalProperty,
      'property is not defined in schema and the schema does not allow additional properties',
    ];
  }
  if (missingProperty) return [missingProperty, 'property is missing and it is not optional'];
  return [instancePath.slice(1), `value ${message}`];
}
