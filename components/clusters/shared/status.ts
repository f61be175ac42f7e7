import { firstAnswer, probe, PROBE_SECONDS, type ProbeResult } from '../../../lib/probe';
import { Etcd } from '../eks-distro/etcd';
import { Dqlite } from '../microk8s/dqlite';
import { type ClusterContext, timeoutFactorOf } from './context';
import { type KubeNode, ControlPlaneClient } from './control-plane-client';
import type { FailoverClient } from './failover-client';

export interface KubeletStatus {
  readonly version?: string;
  readonly cordoned: boolean;
  readonly fault?: string;
}

export interface EtcdStatus {
  readonly address: string;
  /** Undefined if no member could be asked. */
  readonly role?: 'leader' | 'follower' | 'learner' | 'voter' | 'spare' | 'no member';
  readonly version?: string;
  readonly dbBytes?: number;
  readonly fault?: string;
}

interface Member {
  readonly peerURLs: readonly [string];
  readonly isLearner?: boolean;
}

interface OwnStatus {
  readonly header: { readonly member_id: string };
  readonly leader?: string;
  readonly version: string;
  readonly dbSize: string;
  /** Such as a lost leader, or an alarm. */
  readonly errors?: readonly string[];
}

const ODD_ROLES: Partial<Record<string, string>> = {
  learner: 'it has no vote yet',
  'no member': 'the others do not count it as a member',
};

/** How long `status` waits for any answer of a node. */
export const probeSeconds = (context?: Pick<ClusterContext, 'healthSeconds'>): number =>
  PROBE_SECONDS * (context ? timeoutFactorOf(context.healthSeconds) : 1);

/** All at once: in turn, one that hangs would use up the time of the others. */
function askAny<T>(client: FailoverClient, addresses: readonly string[], method: string, path: string): Promise<T> {
  const body = method === 'POST' ? {} : undefined;
  return firstAnswer(
    addresses.map(async (address) => JSON.parse(await client.callAt(address, method, path, body)) as T),
  );
}

/** By node name. */
export async function kubeletStatus(context: ClusterContext): Promise<Map<string, KubeletStatus>> {
  const kubernetes = new ControlPlaneClient(context);
  const { items } = await askAny<{ items: KubeNode[] }>(kubernetes, context.controlPlanes, 'GET', '/api/v1/nodes');
  return new Map(
    items.map((node) => {
      const version = node.status.nodeInfo?.kubeletVersion;
      return [
        node.metadata.name,
        { version, cordoned: Boolean(node.spec.unschedulable), fault: kubernetes.faultOf(node) },
      ];
    }),
  );
}

export async function apiFault(context: ClusterContext, address: string): Promise<string | undefined> {
  const answer = new ControlPlaneClient(context).callAt(address, 'GET', '/readyz');
  return (await probe('the API server', answer, probeSeconds(context))).error;
}

/** Of each control plane, and of each member that is none. It needs no majority. */
export async function etcdStatus(context: ClusterContext): Promise<EtcdStatus[]> {
  if (context.peers) return dqliteStatus(context);
  const { controlPlanes } = context;
  const etcd = new Etcd(context);
  const seconds = probeSeconds(context);
  const listing = askAny<{ members: Member[] }>(etcd, controlPlanes, 'POST', '/v3/cluster/member/list');
  const [{ value: list }, seen] = await Promise.all([
    probe('etcd', listing, seconds),
    Promise.all(controlPlanes.map((address) => probeEtcdMember(etcd, address, seconds))),
  ]);
  const members = new Map(list?.members.map((member) => [new URL(member.peerURLs[0]).hostname, member]));

  return [...new Set([...controlPlanes, ...members.keys()])].map((address, i): EtcdStatus => {
    const member = members.get(address);
    const { value: own, fault } = seen[i] ?? { fault: 'it is no control plane of this stack' };
    const isLeader = own !== undefined && own.leader === own.header.member_id;
    const role = !member ? 'no member' : member.isLearner ? 'learner' : isLeader ? 'leader' : 'follower';
    return {
      address,
      role: list && role,
      version: own?.version,
      dbBytes: own && Number(own.dbSize),
      fault: fault ?? (list && ODD_ROLES[role]),
    };
  });
}

async function dqliteStatus(context: ClusterContext): Promise<EtcdStatus[]> {
  const { controlPlanes } = context;
  const { value: members, error: fault } = await probe('dqlite', new Dqlite(context).members(), probeSeconds(context));
  if (!members) return controlPlanes.map((address) => ({ address, fault }));
  return [...new Set([...controlPlanes, ...members.map(({ address }) => address)])].map((address): EtcdStatus => {
    const member = members.find((one) => one.address === address);
    if (!member) return { address, role: 'no member', fault: ODD_ROLES['no member'] };
    const stray = controlPlanes.includes(address) ? undefined : 'it is no control plane of this stack';
    return { address, role: member.voting ? 'voter' : 'spare', fault: member.healthy ? stray : 'it does not answer' };
  });
}

async function probeEtcdMember(
  etcd: Etcd,
  address: string,
  seconds: number,
): Promise<{ value?: OwnStatus; fault?: string }> {
  const [{ value, error: fault }, health]: [ProbeResult<OwnStatus>, ProbeResult<string>] = await Promise.all([
    probe('etcd', askAny<OwnStatus>(etcd, [address], 'POST', '/v3/maintenance/status'), seconds),
    probe("etcd's health check", etcd.callAt(address, 'GET', '/health'), seconds),
  ]);
  return { value, fault: fault ?? value.errors?.join('; ') ?? health.error };
}
