import { FailoverClient } from './client';
import type { ClusterContext } from './context';
import { lastOf } from './kubernetes';

const CLIENT_PORT = 2379;

export interface EtcdMember {
  readonly id: string;
  readonly address: string;
  readonly voting: boolean;
  readonly healthy: boolean;
}

interface ListedMember {
  readonly ID: string;
  readonly peerURLs: readonly [string];
  readonly isLearner?: boolean;
}

/** etcd's JSON gateway. */
export class Etcd extends FailoverClient {
  constructor(context: ClusterContext, avoid?: string) {
    super(lastOf(context.controlPlanes, avoid), CLIENT_PORT, context.etcd, context.bastion);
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

  async remove({ id }: EtcdMember): Promise<void> {
    await this.call('POST', '/v3/cluster/member/remove', { ID: id });
  }

  private isHealthy(address: string): Promise<boolean> {
    return this.callAt(address, 'GET', '/health').then(
      () => true,
      () => false,
    );
  }
}

/** Why etcd can't spare the member at `address`, for a while or for good; undefined if it can. */
export function quorumRisk(members: readonly EtcdMember[], address: string, forGood: boolean): string | undefined {
  const subject = members.find((member) => member.address === address);
  // One that is down, or has no vote, is not part of today's majority. A lone one has no majority to keep.
  if (!subject?.healthy || !subject.voting) return undefined;
  const others = members.filter((member) => member.voting && member !== subject);
  if (others.length === 0) return forGood ? 'it is the last etcd member' : undefined;

  const down = others.filter(({ healthy }) => !healthy);
  const majority = Math.floor((others.length + (forGood ? 0 : 1)) / 2) + 1;
  if (others.length - down.length >= majority) return undefined;
  const reason = down.length > 0 ? `${down.map((member) => member.address).join(', ')} is down` : 'it has two members';
  return `etcd would lose its majority, because ${reason}`;
}
