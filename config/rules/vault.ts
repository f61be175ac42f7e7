import type { Problem } from '../../lib/schema/problems';
import { type Rule, sectionRules } from '../../lib/schema/read';
import { readVault, readVaultSettings } from '../../lib/vault/read';
import { vaultRules } from '../../lib/vault/settings';
import { SECRET_KEYS, type WorkloadStack } from '../schema';
import { sameKey, typedValue } from '../typed';

type Input = Record<string, unknown>;

/** To the rules, a secret that is in Vault is set. */
export function withVaultsSecrets(typed: Input): Input {
  const entries = typedValue(typedValue(typed, 'vault'), 'secrets');
  const kept = SECRET_KEYS.filter((key) => typedValue(entries, key) && !typedValue(typed, key));
  return { ...typed, ...Object.fromEntries(kept.map((key) => [key, true])) };
}

/** `typed` is the stack without those. */
export function vaultSectionRules(typed: Input): Rule<WorkloadStack>[] {
  function* setTwice({ vault }: WorkloadStack): Iterable<Problem> {
    for (const key of Object.keys(vault?.secrets ?? {}).filter((name) => typedValue(typed, name))) {
      yield { path: key, message: `is set beside vault.secrets.${key}; remove one of them` };
    }
  }
  return [setTwice, ...sectionRules(({ vault }: WorkloadStack) => vault, 'vault', vaultRules)];
}

/** With each key as the program spells it. */
export function bySecretKey<T>(values: Record<string, T>): Record<string, T> {
  const spelled = (typed: string): string => SECRET_KEYS.find((key) => sameKey(typed, key)) ?? typed;
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [spelled(key), value]));
}

/** For a tool: what the program would read from Vault, given the stack's own `secrets`. */
export async function secretsInVault(
  section: unknown,
  secrets: Record<string, string>,
  env: NodeJS.ProcessEnv,
): Promise<Record<string, string>> {
  const login = { token: secrets.vaultToken, secretId: secrets.vaultSecretId };
  return bySecretKey(await readVault(readVaultSettings(section), login, env));
}
