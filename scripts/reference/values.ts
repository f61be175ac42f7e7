import { z } from 'zod';
import { isOmissible } from '../../lib/schema/edit-cost';
import * as fields from '../../lib/schema/fields';

type Schema = z.core.$ZodType;

// To zod, all of these are text. They are looked up by definition, which the copy that `edit` makes shares.
const FORMATS = new Map<object, string>([
  [fields.address.def, 'address'],
  [fields.subnet.def, 'CIDR'],
  [fields.sizeMiB.def, 'size'],
  [fields.sizeGiB.def, 'size'],
  [fields.durationSeconds.def, 'time'],
  [fields.existingFile.def, 'path'],
  [fields.version.def, 'version'],
]);

/** What a user may type, in words. */
export function typeOf(schema: Schema): string {
  const format = FORMATS.get(schema._zod.def);
  if (format) return format;
  if (isOmissible(schema) || schema instanceof z.ZodLazy) return typeOf(schema.unwrap());
  if (schema instanceof z.ZodPipe) return typeOf(schema.in);
  if (schema instanceof z.ZodUnion) return schema.options.map(typeOf).join(' or ');
  if (schema instanceof z.ZodEnum) return schema.options.map((option) => `\`${option}\``).join(' or ');
  if (schema instanceof z.ZodArray) return `list of ${typeOf(schema.element)}`;
  if (schema instanceof z.ZodObject || schema instanceof z.ZodRecord) return 'mapping';
  if (schema instanceof z.ZodNumber) return `${schema.minValue} to ${schema.maxValue}`;
  if (schema instanceof z.ZodBoolean) return 'boolean';
  if (schema instanceof z.ZodString) return 'text';
  throw new Error(`the reference has no words for zod's ${schema._zod.def.type}`);
}

/** As a user would type it. An empty text, list or mapping counts as none. */
export function defaultOf(schema: Schema): string | undefined {
  if (!(schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault)) return undefined;
  const value: unknown = schema.def.defaultValue;
  // Bare, YAML would read 0644 as a number.
  const typed = typeof value === 'string' && !/^\d+$/.test(value) ? value : JSON.stringify(value);
  return ['', '[]', '{}'].includes(typed) ? undefined : `\`${typed}\``;
}
