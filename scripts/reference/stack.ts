import { join } from 'node:path';
import { SECRET_KEYS, stackSchema } from '../../config/schema';
import { type Key, readKey } from './keys';
import { Declared } from './source';

export const ROOT = join(__dirname, '../..');

export interface StackKeys {
  readonly sections: readonly Key[];
  readonly secrets: readonly Key[];
}

/** Throws one error that lists every key whose declaration is incomplete. */
export function readStackKeys(): StackKeys {
  const shape = Declared.module(join(ROOT, 'config/schema.ts')).at('stackSchema').at('shape');
  const problems: string[] = [];
  const isSecret = ({ name }: Key): boolean => SECRET_KEYS.some((secret) => secret === name);

  const keys = Object.entries(stackSchema.shape).map(([name, schema]) =>
    readKey(name, { schema, declared: shape.at(name) }, { path: '', problems }, schema.description),
  );
  if (problems.length > 0) throw new Error([...new Set(problems)].join('\n'));
  return { sections: keys.filter((key) => !isSecret(key)), secrets: keys.filter(isSecret) };
}
