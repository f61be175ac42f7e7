// Prints stack.schema.json: npx tsx config/json-schema.ts | npx prettier --parser json > stack.schema.json
import { z } from 'zod';
import { SECRET_KEYS, stackSchema } from './schema';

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

/** For editors: keys, types, choices and defaults. Only `checkStack` knows the formats and the rules. */
export function stackJsonSchema(): Schema {
  const { properties = {} } = z.toJSONSchema(stackSchema, {
    target: 'draft-7',
    io: 'input',
    override: ({ jsonSchema }) => loosen(jsonSchema),
  });
  const secrets = Object.fromEntries(SECRET_KEYS.map((key) => [key, SECURE]));
  const sections = Object.entries({ ...properties, ...secrets });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A stack file of proxmox-eksd',
    type: 'object',
    properties: {
      config: {
        type: 'object',
        properties: Object.fromEntries(sections.map(([key, section]) => [`proxmox-eksd:${key}`, section])),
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

if (require.main === module) console.log(JSON.stringify(stackJsonSchema()));
