import type { z } from 'zod';
import { issuerUrl } from '../components/workloads/aws/settings';
import type { Problem } from '../lib/schema/problems';
import { readSettings, type Rule } from '../lib/schema/read';
import { CLUSTER_RULES, namePrefix } from './rules/cluster';
import { API_PORTS, CLUSTER_SECTIONS, type ClusterChoice, typedDistribution, withoutForeignKeys } from './distribution';
import { type FirewallStage, firewallStage } from './firewall';
import { operatorEntries, type OperatorEntry } from './operators';
import {
  clusterSections,
  type Stack,
  stackSchema,
  STORAGE_OPTIONS,
  type WorkloadStack,
  workloadStackSchema,
} from './schema';
import { isGiven, sameKey, typedValue, withDefaults } from './typed';
import { vaultSectionRules, withVaultsSecrets } from './rules/vault';
import { workloadRules } from './rules/workloads';

type Typed = z.input<typeof stackSchema>;
type TypedStorage = Required<NonNullable<Typed['storage']>>;
type Named<Options> = Options & { readonly className?: string };

interface Site extends Pick<
  Typed,
  Exclude<keyof typeof clusterSections, 'pools' | 'proxmoxHa' | 'cluster' | 'firewall'>
> {
  readonly pools: readonly {
    readonly name: string;
    readonly settings: Typed['pools'][string] & { namePrefix: string };
  }[];
  readonly nodeSubnet: string;
  readonly api: { readonly vip: string; readonly port: number };
  readonly firewall?: FirewallStage;
  readonly haPools?: readonly string[];
  readonly csiDatastore?: string;
}

export type ClusterStage = Site & ClusterChoice;

export type StorageChoice =
  | { readonly type: 'local'; readonly options: Named<TypedStorage['local']> }
  | { readonly type: 'proxmox-csi'; readonly options: Named<TypedStorage['proxmoxCsi']> }
  | { readonly type: 'aws-ebs'; readonly options: Named<TypedStorage['ebs']> }
  | { readonly type: 'existing'; readonly options: { readonly className: string } };

/** The sections as they were typed, which is how components take them, with the defaults that span sections. */
export interface StackConfig extends Pick<Typed, 'clusterStack' | 'mirrors' | 'rabbitmq' | 'vault'> {
  readonly allowDataLoss: readonly string[];
  readonly clusterStage?: ClusterStage;
  readonly rancher?: Typed['rancher'] & { readonly name: string };
  /** Set if `rabbitmq` is. */
  readonly storage?: StorageChoice;
  readonly operators: readonly OperatorEntry[];
}

type Input = Record<string, unknown>;

const WORKLOADS = ['rancher', 'storage', 'rabbitmq', 'operators'];

/** Checks a stack's sections together, and throws one error that lists every problem, with those `found` elsewhere. */
export function checkStack(subject: string, typed: Input, found: readonly Problem[] = []): StackConfig {
  const has = (key: string): boolean => isGiven(typedValue(typed, key));
  // A bare `rabbitmq:` asks for the defaults. Taken as absent, it would delete the brokers.
  const isBare = (key: string): boolean => [...WORKLOADS, 'firewall'].some((name) => sameKey(key, name) && !has(name));
  const entries = Object.entries(withVaultsSecrets(typed));
  const input = Object.fromEntries(entries.map(([key, value]) => [key, isBare(key) ? {} : value]));
  const otherRules = [...vaultSectionRules(typed), (): readonly Problem[] => found];

  const hasWorkloadStage = ['clusterStack', 'kubeconfig', ...WORKLOADS].some((key) => typedValue(input, key));
  if (hasWorkloadStage && !Object.keys(clusterSections).some(has)) {
    return workloadStage(
      input,
      readSettings(subject, workloadStackSchema, input, [...workloadRules(false), ...otherRules]),
    );
  }
  const stack = readClusterStack(subject, input, [...CLUSTER_RULES, ...workloadRules(true), ...otherRules]);
  return { ...workloadStage(input, stack), clusterStage: clusterStage(input, stack) };
}

function readClusterStack(subject: string, input: Input, rules: readonly Rule<Stack>[]): Stack {
  const typed = typedValue(input, 'cluster');
  const distribution = typedDistribution(typed);
  const { section, problems } = withoutForeignKeys(typed, distribution);
  const rest = Object.entries(input).map(([key, value]) => [key, sameKey(key, 'cluster') ? section : value]);
  const schema = stackSchema.extend({ cluster: CLUSTER_SECTIONS[distribution] });
  return readSettings(subject, schema, Object.fromEntries(rest), [() => problems, ...rules]);
}

function clusterStage(input: Input, stack: Stack): ClusterStage {
  const sections = Object.fromEntries(
    Object.keys(clusterSections).map((key) => [key, typedValue(input, key) || undefined]),
  );
  const pools = Object.keys(stack.pools).map((name) => ({
    name,
    settings: { ...(typedValue(sections.pools, name) as Typed['pools'][string]), namePrefix: namePrefix(stack, name) },
  }));
  const own = Object.entries(sections.cluster as Input).filter(([key]) => !sameKey(key, 'distribution'));
  const cluster = withDefaults<Input>(Object.fromEntries(own), {
    serviceAccountIssuer: stack.awsIssuer && issuerUrl(stack.awsIssuer),
  });
  const derived = {
    distribution: stack.cluster.distribution,
    nodeSubnet: stack.network.subnet.toString(),
    api: { vip: stack.cluster.vip, port: API_PORTS[stack.cluster.distribution] },
    firewall: firewallStage(sections.firewall, stack),
    haPools: stack.proxmoxHa?.pools,
    csiDatastore: stack.storage?.type === 'proxmox-csi' ? stack.storage.proxmoxCsi?.datastore : undefined,
  };
  return { ...sections, cluster, pools, ...derived } as unknown as ClusterStage;
}

function workloadStage(input: Input, stack: WorkloadStack & Partial<Stack>): StackConfig {
  const rabbitmq = withDefaults<NonNullable<Typed['rabbitmq']>>(typedValue(input, 'rabbitmq'), {
    protect: stack.cluster?.protect,
  });
  const rancher = withDefaults<NonNullable<StackConfig['rancher']>>(typedValue(input, 'rancher'), {
    name: stack.cluster?.name,
    protect: stack.cluster?.protect,
  });
  return {
    allowDataLoss: stack.allowDataLoss,
    clusterStack: stack.clusterStack,
    mirrors: typedValue(input, 'mirrors') || undefined,
    vault: stack.vault && (typedValue(input, 'vault') as Typed['vault']),
    rancher: stack.rancher && rancher,
    rabbitmq: stack.rabbitmq && rabbitmq,
    storage: (stack.storage ?? stack.rabbitmq) && storageChoice(typedValue(input, 'storage'), stack),
    operators: operatorEntries(typedValue(input, 'operators'), stack.operators),
  };
}

function storageChoice(typed: unknown, { storage, proxmox, cluster }: WorkloadStack & Partial<Stack>): StorageChoice {
  const { type = 'local', className } = storage ?? {};
  const options = type === 'existing' ? {} : typedValue(typed, STORAGE_OPTIONS[type]);
  const insecure = storage?.proxmoxCsi?.caFile ? undefined : proxmox?.insecure;
  const fromCluster = type === 'proxmox-csi' && {
    endpoint: proxmox?.endpoint,
    insecure,
    region: cluster?.region ?? cluster?.name,
  };
  return { type, options: withDefaults(options, { className, ...fromCluster }) } as StorageChoice;
}
