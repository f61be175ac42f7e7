import type { Problem } from '../../lib/schema/problems';
import { type Rule, sectionRules } from '../../lib/schema/read';
import { vaultRules } from '../../lib/vault/settings';
import { SECRET_KEYS, type SecretKey, type StackInput, type WorkloadStack } from '../schema';

/** The secrets that the `vault` section names. */
export function secretKeysInVault({ vault }: StackInput): SecretKey[] {
  const named = Object.keys(vault?.secrets ?? {});
  // Vault's own login can't come from Vault.
  return SECRET_KEYS.filter((key) => named.includes(key) && key !== 'vaultToken' && key !== 'vaultSecretId');
}

/** `input` is the stack as its file has it, in which a secret from Vault doesn't count as set. */
export function vaultSectionRules(input: StackInput): Rule<WorkloadStack>[] {
  const setTwice = (): Problem[] =>
    secretKeysInVault(input)
      .filter((key) => input[key])
      .map((key) => ({ path: key, message: `is set beside vault.secrets.${key}; remove one of them` }));
  return [setTwice, ...sectionRules(({ vault }: WorkloadStack) => vault, 'vault', vaultRules)];
}
