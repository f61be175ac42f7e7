// What a tool needs to read and edit a stack file outside the program.
import { membersOf, numberIn } from '../components/machines/vm-pool/members';
import { poolSchema } from '../components/machines/vm-pool/settings';
import { readSettings } from '../lib/schema/read';
import type { ClusterStage } from './stack';

export { inProject } from '../lib/schema/project';
export { type Problem, SettingsError } from '../lib/schema/problems';
export { passphraseIn } from './passphrase';
export { SECRET_KEYS } from './schema';
export { keyInProject, misplacedKeys, wrongPrefixes } from './ignored-keys';
export { checkStack, type StackConfig } from './stack';
export { sameKey, typedValue } from './typed';
export { secretsInVault } from './rules/vault';

export interface PoolLayout {
  readonly name: string;
  readonly count: number;
  readonly members: readonly { readonly name: string; readonly number: number; readonly rebuild: number }[];
  /** The member that each entry of `retired` stands for. */
  readonly retired: readonly number[];
  /** The member that each key of `members` stands for. */
  readonly overrides: readonly { readonly key: string; readonly number: number }[];
}

export function poolLayouts({ pools }: ClusterStage): PoolLayout[] {
  return pools.map(({ name, settings: { namePrefix, ...typed } }) => {
    const pool = readSettings(`The pool "${name}"`, poolSchema, typed);
    const numberOf = (reference: string): number => numberIn(reference, pool) ?? 0;
    const overrides = Object.keys(pool.members).map((key) => ({ key, number: numberOf(key) }));
    const members = membersOf(pool, () => namePrefix).map(({ name, number }) => {
      const key = overrides.find((override) => override.number === number)?.key ?? '';
      return { name, number, rebuild: pool.members[key]?.rebuild ?? 0 };
    });
    return { name, count: pool.count, members, retired: pool.retired.map(numberOf), overrides };
  });
}
