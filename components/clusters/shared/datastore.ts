import type { NodeRef } from '../../../lib/contracts/steps';
import type { SshLogin } from '../../../lib/ssh/connection';
import type { ClusterContext } from './context';

/** A member of etcd or dqlite. Each control plane runs one. */
export interface StoreMember {
  readonly address: string;
  readonly voting: boolean;
  readonly healthy: boolean;
}

/** The cluster's datastore: etcd or dqlite. It works while it has quorum, that is, while most of its members are up. */
export interface QuorumStore {
  readonly name: string;
  members(): Promise<StoreMember[]>;
  /** Says why the member at `address` can't be taken down, or removed if `permanent`. Returns undefined if it can. */
  risk(members: readonly StoreMember[], address: string, permanent: boolean): string | undefined;
  /** The caller retries this until it succeeds. */
  remove(node: NodeRef, login: SshLogin): Promise<void>;
  checkHealth(address: string): Promise<void>;
  /** Reports on each control plane, and on each member that is not one. This needs no majority. */
  status(): Promise<EtcdStatus[]>;
  /** Returns the size of the largest member's database if the datastore is over its quota, or else undefined. */
  bytesIfFull?(): Promise<number | undefined>;
}

export function quorumRisk(
  members: readonly StoreMember[],
  address: string,
  permanent: boolean,
  store = 'etcd',
): string | undefined {
  const target = members.find((member) => member.address === address);
  // A member that is down or has no vote is not part of the current majority, and a lone member has none to keep.
  if (!target?.healthy || !target.voting) return undefined;
  const others = members.filter((member) => member.voting && member !== target);
  if (others.length === 0) return permanent ? `it is the last ${store} member` : undefined;

  const down = others.filter(({ healthy }) => !healthy);
  const majority = Math.floor((others.length + (permanent ? 0 : 1)) / 2) + 1;
  if (others.length - down.length >= majority) return undefined;
  const reason = down.length > 0 ? `${down.map((member) => member.address).join(', ')} is down` : 'it has two members';
  return `${store} would lose its majority, because ${reason}`;
}

/** The control plane at the address `avoid` is asked last, because it may be about to shut down. */
export type OpenDatastore = (context: ClusterContext, avoid?: string) => QuorumStore;

export interface EtcdStatus {
  readonly address: string;
  /** This is undefined if no member answered. */
  readonly role?: 'leader' | 'follower' | 'learner' | 'voter' | 'spare' | 'no member';
  readonly version?: string;
  readonly dbBytes?: number;
  /** Why the member is unhealthy. It is undefined for a healthy member. */
  readonly fault?: string;
}

export const NOT_A_MEMBER = 'the other members do not list it';
export const NOT_A_CONTROL_PLANE = 'it is not a control plane of this stack';
