import type { CertificateStatus, ClusterContext, EtcdStatus, SnapshotStatus } from '../../components/clusters/inspect';
import {
  JobsStatus,
  apiFault,
  etcdStatus,
  jobsStatus,
  kubeletStatus,
  probeSeconds,
  savedCluster,
  stackCertificates,
} from '../../components/clusters/inspect';
import type { SavedNode } from '../../components/machines/inspect';
import { dataDiskFaults, savedNodes, vmStatus } from '../../components/machines/inspect';
import type { BrokerStatus } from '../../components/workloads/inspect';
import { brokerStatus } from '../../components/workloads/inspect';
import { probe, type ProbeResult } from '../../lib/probe';
import { TOKEN_VARIABLE } from '../../lib/proxmox/api';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type { StackClient } from '../client';
import { savedStack } from './state';

export interface NodeStatus extends Pick<SavedNode, 'name' | 'address' | 'role' | 'pool' | 'vmId' | 'host'> {
  /** Proxmox's word, such as `running`; or `gone`; or `unknown`. */
  readonly vm: string;
  readonly kubernetes: 'Ready' | 'NotReady' | 'absent' | 'unknown';
  readonly cordoned?: boolean;
  readonly version?: string;
}

export interface Trouble {
  /** Such as `Proxmox`, a node's name, or `etcd on NODE`. */
  readonly subject: string;
  readonly message: string;
}

export interface Status {
  readonly healthy: boolean;
  readonly problems: readonly Trouble[];
  /** By host. */
  readonly nodes: readonly NodeStatus[];
  readonly etcd: readonly (EtcdStatus & { readonly node?: string })[];
  readonly certificates: readonly CertificateStatus[];
  /** Each control plane's newest. */
  readonly snapshots: readonly SnapshotStatus[];
  readonly brokers: readonly BrokerStatus[];
}

type Part<Key extends keyof Status> = Pick<Status, Key | 'problems'>;

const trouble = (subject: string, message?: string): Trouble[] => (message ? [{ subject, message }] : []);

/** How the stack's nodes, disks, etcd, certificates, snapshots and brokers are now. It reads the state, not the stack file. */
export async function status(client: StackClient): Promise<Status> {
  return statusOf(await savedStack(client), client.env);
}

export async function statusOf(saved: SavedStack, env: NodeJS.ProcessEnv): Promise<Status> {
  const nodes = savedNodes(saved);
  const { context, vip } = savedCluster(saved) ?? {};
  const seconds = probeSeconds(context);
  const parts = await Promise.all([
    nodesPart(nodes, env, context),
    apiPart(nodes, context, vip),
    etcdPart(nodes, context),
    // MicroK8s has neither etcd nor the timers that report.
    jobsPart(context && !context.etcd ? [] : nodes, context ? stackCertificates(saved, context) : [], seconds),
    brokersPart(saved),
    disksPart(nodes, seconds),
  ]);
  const isUnfinished = saved.isEmpty || (nodes.length > 0 && !context);
  const unfinished = trouble('The cluster', isUnfinished ? 'it has not been made; run `proxmox-eksd up`' : undefined);
  const problems = [...unfinished, ...parts.flatMap((part) => part.problems)];
  return { healthy: problems.length === 0, ...parts[0], ...parts[2], ...parts[3], ...parts[4], problems };
}

async function nodesPart(nodes: SavedNode[], env: NodeJS.ProcessEnv, context?: ClusterContext): Promise<Part<'nodes'>> {
  const [vms, kubelets] = await Promise.all([
    vmStatus(nodes, env[TOKEN_VARIABLE] ?? ''),
    context && probe('the Kubernetes API', kubeletStatus(context), probeSeconds(context)),
  ]);
  const problems = [...trouble('Proxmox', vms.error), ...trouble('Kubernetes', kubelets?.error)];
  const described = nodes.map(({ name, address, role, pool, vmId, host }, i): NodeStatus => {
    const [vm, kubelet] = [vms.value?.[i], kubelets?.value?.get(name)];
    const { cordoned, version, fault } = kubelet ?? { fault: kubelets?.value && 'Kubernetes has no such node' };
    problems.push(...trouble(name, vm?.fault), ...trouble(name, fault ?? (cordoned ? 'it is cordoned' : undefined)));
    const kubernetes = !kubelets?.value ? 'unknown' : !kubelet ? 'absent' : fault ? 'NotReady' : 'Ready';
    return {
      name,
      address,
      role,
      pool,
      vmId,
      host: vm?.host ?? host,
      vm: vm?.state ?? 'unknown',
      kubernetes,
      cordoned,
      version,
    };
  });
  return { problems, nodes: described.sort((a, b) => (a.host ?? '').localeCompare(b.host ?? '')) };
}

const nameAt = (nodes: SavedNode[], address: string): string | undefined =>
  nodes.find((node) => node.address === address)?.name;

async function apiPart(nodes: SavedNode[], context?: ClusterContext, vip?: string): Promise<Part<never>> {
  if (!context) return { problems: [] };
  const faults = [...context.controlPlanes, ...(vip ? [vip] : [])].map(async (address) => {
    const subject = address === vip ? 'The VIP' : `The API server on ${nameAt(nodes, address) ?? address}`;
    return trouble(subject, await apiFault(context, address));
  });
  return { problems: (await Promise.all(faults)).flat() };
}

async function etcdPart(nodes: SavedNode[], context?: ClusterContext): Promise<Part<'etcd'>> {
  const members = context ? await etcdStatus(context) : [];
  const store = context?.etcd ? 'etcd' : 'dqlite';
  const etcd = members.map((member) => ({ node: nameAt(nodes, member.address), ...member }));
  return {
    etcd,
    problems: etcd.flatMap(({ node, address, fault }) => trouble(`${store} on ${node ?? address}`, fault)),
  };
}

async function jobsPart(
  nodes: SavedNode[],
  own: CertificateStatus[],
  seconds: number,
): Promise<Part<'certificates' | 'snapshots'>> {
  const controlPlanes = nodes.filter(({ role }) => role === 'control-plane');
  const seen = await Promise.all(
    controlPlanes.map(async ({ name, login }): Promise<ProbeResult<JobsStatus>> =>
      login ? probe('SSH', jobsStatus(name, login, seconds), seconds) : { error: 'no run has reached the node yet' },
    ),
  );
  const certificates = [...seen.flatMap(({ value }) => value?.certificate ?? []), ...own];
  const snapshots = seen.flatMap(({ value }) => value?.snapshot ?? []);
  const problems = [
    ...controlPlanes.flatMap(({ name }, i) => trouble(`The certificates and snapshots of ${name}`, seen[i]?.error)),
    ...certificates.flatMap(({ holder, name, fault }) => trouble(`The certificate ${name} of ${holder}`, fault)),
    ...snapshots.flatMap(({ node, fault }) => trouble(`The snapshots of ${node}`, fault)),
  ];
  return { certificates, snapshots, problems };
}

async function disksPart(nodes: SavedNode[], seconds: number): Promise<Part<never>> {
  const problems = nodes.map(async (node) => {
    const { value: faults = [], error: fault } = await probe('SSH', dataDiskFaults(node, seconds), seconds);
    return [...trouble(`The data disks of ${node.name}`, fault), ...faults.flatMap((one) => trouble(node.name, one))];
  });
  return { problems: (await Promise.all(problems)).flat() };
}

async function brokersPart(saved: SavedStack): Promise<Part<'brokers'>> {
  const { value: brokers = [], error: fault } = await brokerStatus(saved);
  const problems = brokers.flatMap((broker) => trouble(`The broker ${broker.name}`, broker.fault));
  return { brokers, problems: [...trouble('RabbitMQ', fault), ...problems] };
}
