import type {
  CertificateStatus,
  ClusterContext,
  EtcdStatus,
  KubeletStatus,
  SnapshotStatus,
} from '../../components/clusters/inspect';
import {
  type JobsStatus,
  apiFault,
  openDatastore,
  traitsOf,
  jobsStatus,
  kubeletStatus,
  probeSeconds,
  savedCluster,
  stackCertificates,
  stuckSigningRequests,
} from '../../components/clusters/inspect';
import type { SavedNode } from '../../components/machines/inspect';
import { dataDiskFaults, savedNodes, vmStatus } from '../../components/machines/inspect';
import type { BrokerStatus } from '../../components/workloads/inspect';
import { workloadStatus } from '../../components/workloads/inspect';
import { inProject } from '../../config/tooling';
import { probe, type ProbeResult } from '../../lib/probe';
import { TOKEN_VARIABLE } from '../../lib/proxmox/api';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import type { StackClient } from '../client';
import { savedStack } from './state';

export interface NodeStatus extends Pick<SavedNode, 'name' | 'address' | 'role' | 'pool' | 'vmId' | 'host'> {
  /** The VM's state in Proxmox, such as `running`. It is `gone` if there is no such VM, or else `unknown`. */
  readonly vm: string;
  readonly kubernetes: 'Ready' | 'NotReady' | 'absent' | 'unknown';
  readonly cordoned?: boolean;
  /** True if a run drained the node, and then failed or is still under way. */
  readonly cordonedByRun?: boolean;
  readonly version?: string;
}

export interface StatusProblem {
  /** Such as `Proxmox`, a node's name, or `etcd on NODE`. */
  readonly subject: string;
  readonly message: string;
}

export interface Status {
  readonly healthy: boolean;
  readonly problems: readonly StatusProblem[];
  /** Sorted by Proxmox host. */
  readonly nodes: readonly NodeStatus[];
  readonly etcd: readonly (EtcdStatus & { readonly node?: string })[];
  readonly certificates: readonly CertificateStatus[];
  /** The newest snapshot of each control plane. */
  readonly snapshots: readonly SnapshotStatus[];
  readonly brokers: readonly BrokerStatus[];
}

type Part<Key extends keyof Status> = Pick<Status, Key | 'problems'>;

const NOT_CREATED = 'not created yet; run `proxmox-eksd up` to create it';
const HALF_CREATED = 'only partly created; run `proxmox-eksd up` to finish it';

const problem = (subject: string, message?: string): StatusProblem[] => (message ? [{ subject, message }] : []);

/** Checks the stack's nodes, disks, etcd, certificates, snapshots and brokers. It reads the state, not the stack file. */
export async function status(client: StackClient): Promise<Status> {
  const saved = await savedStack(client);
  return inProject(client.dir, () => statusOf(saved, client.env));
}

export async function statusOf(saved: SavedStack, env: NodeJS.ProcessEnv): Promise<Status> {
  const nodes = savedNodes(saved);
  const cluster = savedCluster(saved);
  const context = cluster?.context;
  const seconds = probeSeconds(context);
  const parts = await Promise.all([
    nodesPart(nodes, env, context),
    apiPart(nodes, cluster),
    etcdPart(nodes, context),
    // MicroK8s has no timers for snapshots and certificates.
    jobsPart(
      context && !traitsOf(context).hasSnapshots ? [] : nodes,
      context ? stackCertificates(saved, context) : [],
      seconds,
    ),
    workloadStatus(saved),
    disksPart(nodes, seconds),
    signingRequestsPart(saved, nodes, context),
  ]);
  const unfinished = saved.isEmpty ? NOT_CREATED : nodes.length > 0 && !context ? HALF_CREATED : undefined;
  const problems = [...problem('The cluster', unfinished), ...parts.flatMap((part) => part.problems)];
  return { healthy: problems.length === 0, ...parts[0], ...parts[2], ...parts[3], ...parts[4], problems };
}

export function cordonProblem({ cordoned, cordonedByRun, fault }: KubeletStatus): string | undefined {
  if (!cordoned) return undefined;
  if (!cordonedByRun) return fault ? undefined : 'cordoned, so it takes no new pods; `kubectl uncordon` ends that';
  return 'cordoned by a run that failed or is still under way; if it failed, fix the cause and run `proxmox-eksd up`';
}

async function nodesPart(nodes: SavedNode[], env: NodeJS.ProcessEnv, context?: ClusterContext): Promise<Part<'nodes'>> {
  const [vms, kubelets] = await Promise.all([
    vmStatus(nodes, env[TOKEN_VARIABLE] ?? ''),
    context && probe('the Kubernetes API', kubeletStatus(context), probeSeconds(context)),
  ]);
  const problems = [...problem('Proxmox', vms.error), ...problem('Kubernetes', kubelets?.error)];
  const described = nodes.map(({ name, address, role, pool, vmId, host }, i): NodeStatus => {
    const [vm, kubelet] = [vms.value?.[i], kubelets?.value?.get(name)];
    const { cordoned, cordonedByRun, version, fault } = kubelet ?? {
      fault: kubelets?.value && 'not registered in Kubernetes',
    };
    const cordon = kubelet && cordonProblem(kubelet);
    problems.push(...problem(name, vm?.fault), ...problem(name, fault), ...problem(name, cordon));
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
      cordonedByRun,
      version,
    };
  });
  return { problems, nodes: described.sort((a, b) => (a.host ?? '').localeCompare(b.host ?? '')) };
}

const nameAt = (nodes: SavedNode[], address: string): string | undefined =>
  nodes.find((node) => node.address === address)?.name;

async function apiPart(nodes: SavedNode[], cluster: ReturnType<typeof savedCluster>): Promise<Part<never>> {
  if (!cluster) return { problems: [] };
  const { context, api } = cluster;
  const servers = context.controlPlanes.map((host) => ({
    subject: `The API server on ${nameAt(nodes, host) ?? host}`,
    host,
  }));
  const front = api ? [{ subject: api.isVip ? 'The VIP' : 'The load balancer', ...api }] : [];
  const faults = [...servers, ...front].map(async ({ subject, ...endpoint }) =>
    problem(subject, await apiFault(context, endpoint)),
  );
  return { problems: (await Promise.all(faults)).flat() };
}

async function etcdPart(nodes: SavedNode[], context?: ClusterContext): Promise<Part<'etcd'>> {
  const members = context ? await openDatastore(context).status() : [];
  const store = context && traitsOf(context).datastore;
  const etcd = members.map((member) => ({ node: nameAt(nodes, member.address), ...member }));
  return {
    etcd,
    problems: etcd.flatMap(({ node, address, fault }) => problem(`${store} on ${node ?? address}`, fault)),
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
      login
        ? probe('SSH', jobsStatus(name, login, seconds), seconds)
        : { error: 'unknown, because no run has logged in to the node yet' },
    ),
  );
  const certificates = [...seen.flatMap(({ value }) => value?.certificate ?? []), ...own];
  const snapshots = seen.flatMap(({ value }) => value?.snapshot ?? []);
  const problems = [
    ...controlPlanes.flatMap(({ name }, i) => problem(`The certificates and snapshots of ${name}`, seen[i]?.error)),
    ...certificates.flatMap(({ holder, name, fault }) => problem(`The certificate ${name} of ${holder}`, fault)),
    ...snapshots.flatMap(({ node, fault }) => problem(`The snapshots of ${node}`, fault)),
  ];
  return { certificates, snapshots, problems };
}

async function disksPart(nodes: SavedNode[], seconds: number): Promise<Part<never>> {
  const problems = nodes.map(async (node) => {
    const { value: faults = [], error } = await probe('SSH', dataDiskFaults(node, seconds), seconds);
    return [...problem(`The data disks of ${node.name}`, error), ...faults.flatMap((one) => problem(node.name, one))];
  });
  return { problems: (await Promise.all(problems)).flat() };
}

/** If the API doesn't answer, `nodesPart` says so. */
async function signingRequestsPart(
  saved: SavedStack,
  nodes: SavedNode[],
  context?: ClusterContext,
): Promise<Part<never>> {
  const stuck =
    context && (await probe('the Kubernetes API', stuckSigningRequests(saved, context), probeSeconds(context)));
  return { problems: nodes.flatMap(({ name }) => problem(name, stuck?.value?.get(name))) };
}
