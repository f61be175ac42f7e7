// What the command line needs in order to read and edit a stack file outside the Pulumi program.
import { numberIn } from '../components/machines/section';
import { readVault } from '../lib/vault/read';
import { poolMembers } from './rules/machines';
import type { ClusterStage, StackConfig } from './stack';

export { mergeHelmValues } from '../components/workloads/chart/section';
export { type Problem, SettingsError } from '../lib/schema/problems';
export { inProject } from '../lib/schema/project';
export { clusterArtifacts, workloadArtifacts } from './artifacts';
export { keyInProject, misplacedKeys, wrongPrefixes } from './ignored-keys';
export { checkWrittenStack } from './misreadings';
export { passphraseIn } from './passphrase';
export { secretKeyOf } from './schema';
export { parseChartValues, parsePasswords, passwordOf } from './secret-maps';
export { checkStack, type ClusterStage, type StackConfig } from './stack';

export interface PoolLayout {
  readonly name: string;
  readonly count: number;
  readonly members: readonly {
    readonly name: string;
    readonly number: number;
    readonly address: string;
    readonly vmId: number;
    readonly rebuild: number;
  }[];
  readonly patch: number;
  /** The number of the member that each entry of `retired` stands for. */
  readonly retired: readonly number[];
  /** The number of the member that each key of `members` stands for. */
  readonly overrides: readonly { readonly key: string; readonly number: number }[];
}

export function poolLayouts({ parsed: stack }: ClusterStage): PoolLayout[] {
  return Object.entries(stack.pools).map(([poolName, pool]) => {
    const numberOf = (reference: string): number => numberIn(reference, pool) ?? 0;
    const overrides = Object.keys(pool.members).map((key) => ({ key, number: numberOf(key) }));
    const members = poolMembers(stack, pool, poolName).map(({ name, number, address, vmId }) => {
      const key = overrides.find((override) => override.number === number)?.key ?? '';
      return { name, number, address, vmId, rebuild: pool.members[key]?.rebuild ?? 0 };
    });
    return {
      name: poolName,
      count: pool.count,
      patch: pool.patch,
      members,
      retired: pool.retired.map(numberOf),
      overrides,
    };
  });
}

/** Reads from Vault what the program would read. `secrets` are the stack's own, which hold the login. */
export async function secretsInVault(
  { parsed: { vault } }: StackConfig,
  secrets: Readonly<Record<string, string>>,
  env: NodeJS.ProcessEnv,
): Promise<Record<string, string>> {
  return vault ? readVault(vault, { token: secrets.vaultToken, secretId: secrets.vaultSecretId }, env) : {};
}
