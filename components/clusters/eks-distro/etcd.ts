import type { NodeRef } from '../../../lib/contracts/steps';
import { probe } from '../../../lib/probe';
import type { ClusterContext, Credentials } from '../shared/context';
import { movedToEnd } from '../shared/control-plane-client';
import {
  EtcdStatus,
  NOT_A_CONTROL_PLANE,
  NOT_A_MEMBER,
  OpenDatastore,
  quorumRisk,
  type QuorumStore,
  type StoreMember,
} from '../shared/datastore';
import { FailoverClient } from '../shared/failover-client';
import { askAny, probeSeconds } from '../shared/status';

const CLIENT_PORT = 2379;

interface EtcdMember extends StoreMember {
  readonly id: string;
}

interface ListedMember {
  readonly ID: string;
  readonly peerURLs: readonly [string];
  readonly isLearner?: boolean;
}

interface MemberStatus {
  readonly header: { readonly member_id: string };
  readonly leader?: string;
  readonly version: string;
  readonly dbSize: string;
  /** The problems that the member reports itself, such as a lost leader or an alarm. */
  readonly errors?: readonly string[];
}

/** A client of etcd's JSON gateway. */
export class Etcd extends FailoverClient implements QuorumStore {
  readonly name = 'etcd';
  readonly risk = quorumRisk;

  constructor(
    private readonly context: ClusterContext,
    avoid?: string,
  ) {
    super(movedToEnd(context.controlPlanes, avoid), CLIENT_PORT, context.etcd as Credentials, context);
  }

  async members(): Promise<EtcdMember[]> {
    const list = { linearizable: true };
    const { members } = await this.call<{ members: ListedMember[] }>('POST', '/v3/cluster/member/list', list);
    return Promise.all(
      members.map(async ({ ID, peerURLs, isLearner }) => {
        const address = new URL(peerURLs[0]).hostname;
        return { id: ID, address, voting: !isLearner, healthy: await this.isHealthy(address) };
      }),
    );
  }

  async remove(node: NodeRef): Promise<void> {
    const member = (await this.members()).find(({ address }) => address === node.address);
    if (member) await this.call('POST', '/v3/cluster/member/remove', { ID: member.id });
  }

  /** A member that is over its quota takes no writes, but it still votes. */
  async checkHealth(address: string): Promise<void> {
    await this.callAt(address, 'GET', '/health?exclude=NOSPACE');
  }

  async bytesIfFull(): Promise<number | undefined> {
    const { alarms = [] } = await this.call<{ alarms?: { alarm: string }[] }>('POST', '/v3/maintenance/alarm', {});
    if (!alarms.some(({ alarm }) => alarm === 'NOSPACE')) return undefined;
    const sizes = (await this.members()).map(async ({ address, healthy }) => {
      const status = healthy ? await this.callAt(address, 'POST', '/v3/maintenance/status', {}) : '{}';
      return Number((JSON.parse(status) as { dbSize?: string }).dbSize ?? 0);
    });
    return Math.max(...(await Promise.all(sizes)));
  }

  async status(): Promise<EtcdStatus[]> {
    const { controlPlanes } = this.context;
    const seconds = probeSeconds(this.context);
    const listing = askAny<{ members: ListedMember[] }>(this, controlPlanes, 'POST', '/v3/cluster/member/list');
    const [{ value: list }, answers] = await Promise.all([
      probe('etcd', listing, seconds),
      Promise.all(controlPlanes.map((address) => this.probeMember(address, seconds))),
    ]);
    const members = new Map(list?.members.map((member) => [new URL(member.peerURLs[0]).hostname, member]));
    return [...new Set([...controlPlanes, ...members.keys()])].map((address, i): EtcdStatus => {
      const member = members.get(address);
      const { value: status, error } = answers[i] ?? { error: NOT_A_CONTROL_PLANE };
      const isLeader = status !== undefined && status.leader === status.header.member_id;
      const role = !member ? 'no member' : member.isLearner ? 'learner' : isLeader ? 'leader' : 'follower';
      const roleFault = !member ? NOT_A_MEMBER : member.isLearner ? 'it has no vote yet' : undefined;
      const fault = error ?? (list && roleFault);
      return { address, role: list && role, version: status?.version, dbBytes: status && Number(status.dbSize), fault };
    });
  }

  private async probeMember(address: string, seconds: number): Promise<{ value?: MemberStatus; error?: string }> {
    const [{ value, error }, health] = await Promise.all([
      probe('etcd', askAny<MemberStatus>(this, [address], 'POST', '/v3/maintenance/status'), seconds),
      probe("etcd's health check", this.callAt(address, 'GET', '/health'), seconds),
    ]);
    return { value, error: error ?? value?.errors?.join('; ') ?? health.error };
  }

  private isHealthy(address: string): Promise<boolean> {
    return this.checkHealth(address).then(
      () => true,
      () => false,
    );
  }
}

export const openEtcd: OpenDatastore = (context, avoid) => new Etcd(context, avoid);
