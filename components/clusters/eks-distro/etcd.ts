import type { ClusterContext, Credentials, NodeRef } from '../shared/context';
import { lastOf } from '../shared/control-plane-client';
import { quorumRisk, type QuorumStore, type StoreMember } from '../shared/datastore';
import { FailoverClient } from '../shared/failover-client';

const CLIENT_PORT = 2379;

interface EtcdMember extends StoreMember {
  readonly id: string;
}

interface ListedMember {
  readonly ID: string;
  readonly peerURLs: readonly [string];
  readonly isLearner?: boolean;
}

/** etcd's JSON gateway. */
export class Etcd extends FailoverClient implements QuorumStore {
  readonly name = 'etcd';
  readonly risk = quorumRisk;

  constructor(context: ClusterContext, avoid?: string) {
    super(lastOf(context.controlPlanes, avoid), CLIENT_PORT, context.etcd as Credentials, context);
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

  private isHealthy(address: string): Promise<boolean> {
    return this.checkHealth(address).then(
      () => true,
      () => false,
    );
  }
}
