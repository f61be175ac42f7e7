import { z } from 'zod';
import { costOf, type EditCost, isOmissible } from '../../lib/schema/edit-cost';
import { parseComment } from './comment';
import type { Declared } from './source';
import { defaultOf, typeOf } from './values';

export interface Key {
  readonly name: string;
  readonly type: string;
  readonly required: boolean;
  readonly fallback?: string;
  readonly meaning: string;
  readonly edit?: EditCost;
  /** More than one if the value may be either of several mappings. */
  readonly forms: readonly Form[];
}

/** A mapping with fixed keys, within a key's value. */
export interface Form {
  /** The way to it: nothing, `[]` through a list, or `.NAME` through a mapping of the user's names. */
  readonly via: string;
  readonly keys: readonly Key[];
}

/** A schema, and its declaration. */
export interface Field {
  readonly schema: z.core.$ZodType;
  readonly declared: Declared;
}

interface Place {
  readonly path: string;
  readonly edit?: EditCost;
  readonly problems: string[];
}

/** Reads a key and the keys below it. Whatever their declarations lack is added to `parent.problems`. */
export function readKey(name: string, field: Field, parent: Place, source = field.declared.comment): Key {
  const path = parent.path ? `${parent.path}.${name}` : name;
  const complain = (problem: string): void => void parent.problems.push(`${path} ${problem}`);
  const { meaning, fallback } = parseComment(source, complain);
  const edit = costOf(field.schema) ?? parent.edit;
  const forms = formsOf(field, '', { ...parent, path, edit });
  const [ownDefault, required] = [defaultOf(field.schema), !isOmissible(field.schema)];

  if (!edit && forms.length === 0) complain("has no edit cost; wrap its schema, or a parent key's, in edit()");
  if (fallback && (ownDefault || required)) complain('has a @default tag that its schema contradicts; remove it');
  return { name, type: typeOf(field.schema), required, fallback: ownDefault ?? fallback, meaning, edit, forms };
}

function formsOf({ schema, declared }: Field, via: string, place: Place): Form[] {
  const part = (name: string): Declared => declared.at('_zod').at('def').at(name);
  const within = (inner: z.core.$ZodType, at: Declared, step = ''): Form[] =>
    formsOf({ schema: inner, declared: at }, via + step, place);

  if (isOmissible(schema)) return within(schema.unwrap(), part('innerType'));
  if (schema instanceof z.ZodArray) return within(schema.element, part('element'), '[]');
  if (schema instanceof z.ZodRecord) return within(schema.valueType, part('valueType'), '.NAME');
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((one, i) => within(one, part('options').at(`${i}`)));
  if (!(schema instanceof z.ZodObject)) return [];

  const shape: z.core.$ZodShape = schema.shape;
  const keys = Object.entries(shape).map(([name, inner]) =>
    readKey(name, { schema: inner, declared: part('shape').at(name) }, { ...place, path: place.path + via }),
  );
  return [{ via, keys }];
}
