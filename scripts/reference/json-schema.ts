import { z } from 'zod';
import { stackSchema } from '../../config/schema';
import { EDIT_COSTS } from '../../lib/schema/edit-cost';
import type { Form, Key } from './keys';
import type { StackKeys } from './stack';

type Schema = Record<string, unknown>;

const TEXT = { $ref: '#/definitions/text' };
const SECURE = { $ref: '#/definitions/secure' };

/** Allows what the program does beyond the types: a bare key, one value for a list, a number where text is due. */
function loosen(schema: Schema): void {
  const { type, items } = schema;
  if (type === 'object' && schema.properties) schema.additionalProperties = false;
  if (type === 'object') schema.type = ['object', 'null'];
  if (type === 'string' && !schema.enum) {
    delete schema.type;
    schema.allOf = [TEXT];
  }
  delete schema.propertyNames;
  if (type === 'integer') Object.assign(schema, { type: ['integer', 'string'], pattern: '^\\s*\\+?\\d+\\s*$' });
  if (type === 'array') {
    delete schema.type;
    Object.assign(schema, { if: { not: { type: ['array', 'null'] } }, then: items });
  }
}

function hoverText({ meaning, fallback, edit }: Key): string {
  // A link that is relative to docs/ leads nowhere from an editor.
  const plain = meaning.replace(/\[([^\]]+)\]\(([^)]+)\)/g, '$1 (docs/$2)');
  return [plain, fallback && `Default: ${fallback}.`, edit && `Edit: ${EDIT_COSTS[edit]}`].filter(Boolean).join('\n');
}

/** Afterwards and by place, since one zod schema may serve keys of different meanings. */
export function describe(schema: Schema, key: Key): Schema {
  return { description: hoverText(key), ...describeWithin(schema, key.forms) };
}

function describeWithin(schema: Schema, forms: readonly Form[]): Schema {
  const { properties, anyOf } = schema as { properties?: Record<string, Schema>; anyOf?: Schema[] };
  if (anyOf) return { ...schema, anyOf: anyOf.map((option) => describeWithin(option, forms)) };
  if (properties) {
    const names = Object.keys(properties).join();
    const form = forms.find(({ keys }) => keys.map(({ name }) => name).join() === names);
    if (!form) throw new Error(`the reference has no mapping with the keys ${names}`);
    const described = form.keys.map((key) => [key.name, describe(properties[key.name] ?? {}, key)] as const);
    return { ...schema, properties: Object.fromEntries(described) };
  }
  const inner = ['items', 'then', 'additionalProperties']
    .filter((word) => typeof schema[word] === 'object')
    .map((word) => [word, describeWithin(schema[word] as Schema, forms)] as const);
  return { ...schema, ...Object.fromEntries(inner) };
}

/** For editors: keys, meanings, types, choices and defaults. Only `checkStack` knows the formats and the rules. */
export function stackJsonSchema({ sections, secrets }: StackKeys): Schema {
  const { properties = {} } = z.toJSONSchema(stackSchema, {
    target: 'draft-7',
    io: 'input',
    override: ({ jsonSchema }) => loosen(jsonSchema),
  });
  const entry = (key: Key, schema: Schema): [string, Schema] => [`proxmox-eksd:${key.name}`, describe(schema, key)];
  const entries = [
    ...sections.map((key) => entry(key, properties[key.name] as Schema)),
    // Draft 7 ignores whatever stands beside a $ref.
    ...secrets.map((key) => entry(key, { allOf: [SECURE] })),
  ];
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A stack file of proxmox-eksd',
    type: 'object',
    properties: {
      config: {
        type: 'object',
        properties: Object.fromEntries(entries),
        patternProperties: { '^(?!proxmox-eksd:)': true },
        additionalProperties: false,
      },
    },
    definitions: {
      text: { anyOf: [{ type: ['string', 'number', 'boolean', 'null'] }, SECURE] },
      secure: {
        description: 'Set it with `pulumi config set --secret KEY`.',
        type: 'object',
        properties: { secure: { type: 'string' } },
        required: ['secure'],
      },
    },
  };
}
