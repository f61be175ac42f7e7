import type { SshLogin } from '../../../lib/ssh/connection';
import { Etcd } from '../eks-distro/etcd';
import { Dqlite } from '../microk8s/dqlite';
import type { ClusterContext, NodeRef } from './context';

export interface StoreMember {
  readonly address: string;
  readonly voting: boolean;
  readonly healthy: boolean;
}

/** What holds a cluster's objects, by a majority of its control planes. */
export interface QuorumStore {
  readonly name: string;
  members(): Promise<StoreMember[]>;
  /** Why it can't spare the member at `address`, for a while or for good; undefined if it can. */
  risk(members: readonly StoreMember[], address: string, permanent: boolean): string | undefined;
  /** To be called until it succeeds. */
  remove(node: NodeRef, login: SshLogin): Promise<void>;
  checkHealth(address: string): Promise<void>;
  /** The size of the largest member's database, if the store refuses writes for want of space. */
  bytesIfFull?(): Promise<number | undefined>;
}

export function quorumRisk(
  members: readonly StoreMember[],
  address: string,
  permanent: boolean,
  store = 'etcd',
): string | undefined {
  const subject = members.find((member) => member.address === address);
  // One that is down, or has no vote, is not part of today's majority. A lone one has no majority to keep.
  if (!subject?.healthy || !subject.voting) return undefined;
  const others = members.filter((member) => member.voting && member !== subject);
  if (others.length === 0) return permanent ? `it is the last ${store} member` : undefined;

  const down = others.filter(({ healthy }) => !healthy);
  const majority = Math.floor((others.length + (permanent ? 0 : 1)) / 2) + 1;
  if (others.length - down.length >= majority) return undefined;
  const reason = down.length > 0 ? `${down.map((member) => member.address).join(', ')} is down` : 'it has two members';
  return `${store} would lose its majority, because ${reason}`;
}

/** `avoid` is asked last, as it may be about to go away. */
export const quorumStoreOf = (context: ClusterContext, avoid?: string): QuorumStore =>
  context.peers ? new Dqlite(context, avoid) : new Etcd(context, avoid);
