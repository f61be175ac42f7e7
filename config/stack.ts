// Checks a stack's sections together, and fills in the defaults that one section takes from another.
import { issuerUrl } from '../components/workloads/aws/settings';
import { type WorkloadKey, WORKLOADS } from '../components/workloads/list';
import { operatorEntries, operatorWarnings } from '../components/workloads/operator/section';
import { STORAGE_OPTIONS } from '../components/workloads/storage/section';
import { caFileRule } from '../lib/mirrors/settings';
import { isBlank, knownKey, normalize } from '../lib/schema/normalize';
import type { Problem } from '../lib/schema/problems';
import { parseSettings } from '../lib/schema/read';
import { blankNamespaces, oidcGroupRules, type OidcInput, providerKeys } from './access';
import { addonsArgs, type AddonsArgs, afterAddons, type OperatorAfterAddons } from './addons';
import { withBareAddons, withRangesInCilium, withServingCertificates } from './addons';
import { type ClusterChoice, type Distribution, distributionOf, splitForeignKeys } from './distribution';
import { type FirewallStage, firewallStage } from './firewall';
import { type OrderedEntry, orderedEntries, orderRules } from './order';
import { ADDON_RULES, addonWarnings } from './rules/addons';
import { clusterStackRules } from './rules/cluster';
import { addressWarnings, namePrefix } from './rules/machines';
import { secretKeysInVault, vaultSectionRules } from './rules/vault';
import { clusterSourceProblems, loadBalancerWarnings, workloadRules } from './rules/workloads';
import {
  clusterSections,
  type Stack,
  type StackInput,
  stackSchema,
  type WorkloadStack,
  workloadStackSchema,
} from './schema';

interface Machines extends Pick<StackInput, 'proxmox' | 'network' | 'template' | 'ssh' | 'awsIssuer'> {
  readonly pools: readonly {
    readonly name: string;
    readonly settings: StackInput['pools'][string] & { namePrefix: string };
  }[];
  readonly nodeSubnet: string;
  readonly api: { readonly vip?: string; readonly port: number };
  readonly firewall?: FirewallStage;
  /** All of `cluster.oidc`, for ClusterAccess. */
  readonly oidc?: OidcInput;
  readonly haPools?: readonly string[];
  readonly csiDatastore?: string;
  /** The same as `StackConfig.parsed`, with the type of a stack that creates a cluster. */
  readonly parsed: Stack;
}

/** The part of a stack that creates the VMs and the cluster. */
export type ClusterStage = Machines & ClusterChoice;

type StorageInput = Required<NonNullable<StackInput['storage']>>;
type WithClass<Options> = Options & Partial<Pick<StorageInput, 'className' | 'default'>>;

export type StorageChoice =
  | { readonly type: 'local'; readonly options: WithClass<StorageInput['local']> }
  | { readonly type: 'proxmox-csi'; readonly options: WithClass<StorageInput['proxmoxCsi']> }
  | { readonly type: 'aws-ebs'; readonly options: WithClass<StorageInput['ebs']> }
  | { readonly type: 'existing'; readonly options: { readonly className: string } };

/** These sections go to their components as they are. A new workload's section is among them. */
type PlainKey =
  'clusterStack' | 'mirrors' | 'vault' | Exclude<WorkloadKey, 'addons' | 'rancher' | 'storage' | 'operators'>;

/** A checked stack. Each section has the form in which its component takes it. */
export interface StackConfig extends Pick<StackInput, PlainKey> {
  readonly allowDataLoss: readonly string[];
  /** This is absent if the stack deploys to a cluster from elsewhere. */
  readonly clusterStage?: ClusterStage;
  readonly rancher?: StackInput['rancher'] & { readonly name: string };
  /** This is always set if `rabbitmq` is. */
  readonly storage?: StorageChoice;
  readonly addons?: AddonsArgs;
  readonly operators: readonly OperatorAfterAddons[];
  /** The entries of `charts` and `operators`, each after those that it waits for. */
  readonly order: readonly OrderedEntry[];
  /** Settings that are valid, but probably not what was meant. */
  readonly warnings: readonly Problem[];
  /** The sections with their defaults and parsed values, for the command line. Its form may change in any release. */
  readonly parsed: WorkloadStack;
}

const WORKLOAD_KEYS = WORKLOADS.map(({ key }) => key);

/** Throws one error that lists every problem, including the `otherProblems` that the caller has found. */
export function checkStack(
  subject: string,
  sections: Record<string, unknown>,
  otherProblems: readonly Problem[] = [],
): StackConfig {
  const distribution = distributionOf(sections);
  const schema = stackSchema.extend({ cluster: distribution.schema });
  const input = withServingCertificates(normalize(schema, withEmptySections(withBareAddons(sections))), distribution);
  // RabbitMQ needs volumes, and gets local ones by default.
  if (input.rabbitmq) input.storage ??= {};

  // To the rules, a secret that is in Vault is set.
  const withVault = { ...input, ...Object.fromEntries(secretKeysInVault(input).map((key) => [key, true])) };
  const createsCluster = isClusterStack(withVault);
  const rules = [
    caFileRule,
    ...workloadRules({ createsCluster }),
    ...orderRules,
    ...ADDON_RULES,
    ...vaultSectionRules(input),
    () => blankNamespaces(sections),
    () => otherProblems,
  ];
  if (!createsCluster) {
    const stack = parseSettings(subject, workloadStackSchema, withVault, [...rules, clusterSourceProblems]);
    return workloadStage(input, stack);
  }

  const foreign = splitForeignKeys(input.cluster, distribution);
  const parsed: Stack = parseSettings(subject, schema, { ...withVault, cluster: foreign.section }, [
    () => foreign.problems,
    ...clusterStackRules(distribution),
    ...oidcGroupRules,
    ...rules,
  ]);
  const [given, stack] = withRangesInCilium(input, parsed);
  return {
    ...workloadStage(given, stack),
    clusterStage: clusterStage(given, stack, distribution),
    warnings: [
      ...addressWarnings(stack),
      ...operatorWarnings(stack.operators),
      ...loadBalancerWarnings(stack, distribution),
      ...addonWarnings(stack),
    ],
  };
}

/** A `rabbitmq:` with nothing under it asks for the defaults. If it counted as absent, the brokers would be deleted. */
function withEmptySections(sections: Record<string, unknown>): Record<string, unknown> {
  const isEmptySection = (key: string): boolean =>
    isBlank(sections[key]) && knownKey(key, [...WORKLOAD_KEYS, 'firewall']) !== undefined;
  return Object.fromEntries(Object.entries(sections).map(([key, value]) => [key, isEmptySection(key) ? {} : value]));
}

/** An empty stack counts as one too, so that its problems name the sections of a cluster. */
function isClusterStack(input: StackInput): boolean {
  const hasAny = (keys: readonly (keyof StackInput)[]): boolean => keys.some((key) => !isBlank(input[key]));
  return hasAny(clusterSections.keyof().options) || !hasAny(['clusterStack', 'kubeconfig', ...WORKLOAD_KEYS]);
}

function clusterStage(input: StackInput, stack: Stack, { name, apiPort }: Distribution): ClusterStage {
  const { proxmox, network, template, ssh, awsIssuer } = input;
  const { distribution, ...ownKeys } = input.cluster;
  const oidc = 'oidc' in ownKeys ? ownKeys.oidc : undefined;
  const serviceAccountIssuer = stack.awsIssuer && issuerUrl(stack.awsIssuer);
  const cluster = { serviceAccountIssuer, ...ownKeys, ...(oidc && { oidc: providerKeys(oidc) }) };
  return {
    // This distribution's schema has accepted the section.
    ...({ distribution: name, cluster } as ClusterChoice),
    ...{ proxmox, network, template, ssh, awsIssuer, oidc },
    pools: Object.entries(input.pools).map(([poolName, pool]) => ({
      name: poolName,
      settings: { ...pool, namePrefix: namePrefix(stack, poolName) },
    })),
    nodeSubnet: stack.network.subnet.toString(),
    api: { vip: stack.cluster.vip, port: apiPort },
    firewall: input.firewall && firewallStage(input.firewall, stack, apiPort),
    haPools: stack.proxmoxHa?.pools,
    csiDatastore: stack.storage?.proxmoxCsi?.datastore,
    parsed: stack,
  };
}

function workloadStage(input: StackInput, stack: WorkloadStack & Partial<Stack>): StackConfig {
  // Without a cluster, the rules have made sure that `rancher` has a name.
  const { name = '', protect } = stack.cluster ?? {};
  return {
    ...Object.fromEntries(WORKLOAD_KEYS.map((key) => [key, input[key]])),
    allowDataLoss: stack.allowDataLoss,
    clusterStack: stack.clusterStack,
    mirrors: input.mirrors,
    vault: input.vault,
    rancher: input.rancher && { name, protect, ...input.rancher },
    rabbitmq: input.rabbitmq && { protect, ...input.rabbitmq },
    storage: input.storage && storageChoice(input.storage, stack),
    addons: addonsArgs(input, stack),
    operators: afterAddons(operatorEntries(input.operators ?? {}, stack.operators), stack),
    order: orderedEntries(stack),
    warnings: operatorWarnings(stack.operators),
    parsed: stack,
  };
}

function storageChoice(section: Partial<StorageInput>, { storage, proxmox, cluster }: Partial<Stack>): StorageChoice {
  const { type = 'local' } = section;
  const fromCluster = type === 'proxmox-csi' && {
    endpoint: proxmox?.endpoint,
    insecure: section.proxmoxCsi?.caFile ? undefined : proxmox?.insecure,
    caFile: section.proxmoxCsi?.insecure ? undefined : proxmox?.caFile,
    region: cluster?.region ?? cluster?.name,
  };
  const given = type === 'existing' ? {} : section[STORAGE_OPTIONS[type]];
  const ofClass = { className: storage?.className, default: storage?.default };
  // The rules have made sure that the type has the options that it requires.
  return { type, options: { ...ofClass, ...fromCluster, ...given } } as StorageChoice;
}
