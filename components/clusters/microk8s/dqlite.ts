import type { NodeRef } from '../../../lib/contracts/steps';
import { probe } from '../../../lib/probe';
import type { SshLogin } from '../../../lib/ssh/connection';
import { script } from '../../../lib/ssh/script';
import { runReadOnly, runScript } from '../../../lib/ssh/session';
import type { ClusterContext } from '../shared/context';
import {
  EtcdStatus,
  NOT_A_CONTROL_PLANE,
  NOT_A_MEMBER,
  OpenDatastore,
  quorumRisk,
  type QuorumStore,
  type StoreMember,
} from '../shared/datastore';
import { probeSeconds } from '../shared/status';
import { askPeers } from './peers';

const MEMBERS = script(__dirname, 'dqlite-members', 60);
const STEP_DOWN = script(__dirname, 'dqlite-step-down', 180);
const STOP = script(__dirname, 'dqlite-stop', 300);
const REMOVE = script(__dirname, 'dqlite-remove', 900);

/** dqlite has three voters. In a cluster of two members, only the leader votes. */
export const DQLITE_VOTERS = 3;

export function dqliteRisk(members: readonly StoreMember[], address: string, permanent: boolean): string | undefined {
  const target = members.find((member) => member.address === address);
  if (members.length === 1 || !target?.healthy || !target.voting)
    return quorumRisk(members, address, permanent, 'dqlite');
  const others = members.filter((member) => member !== target);
  const down = others.filter(({ healthy }) => !healthy).map((member) => member.address);
  const voters = members.filter(({ voting }) => voting).length;
  if (voters >= DQLITE_VOTERS) return quorumRisk(members, address, permanent, 'dqlite');
  if (down.length > 0) return `dqlite would lose its majority, because ${down.join(', ')} is down`;
  // In a cluster of two, the only voter hands its vote to the other member when it stops.
  return members.length === 2 && voters === 1
    ? undefined
    : `dqlite is still assigning its roles, and has ${voters} voters among ${members.length} members`;
}

export function parseMembers(report: string): StoreMember[] {
  return [...report.matchAll(/^([\d.]+) (\S+) (up|down)$/gm)].map(([, address = '', role, state]) => ({
    address,
    voting: role === 'voter',
    healthy: state === 'up',
  }));
}

/** A client for MicroK8s's datastore. It runs MicroK8s's own tools on a control plane, over SSH. */
export class Dqlite implements QuorumStore {
  readonly name = 'dqlite';
  readonly risk = dqliteRisk;

  constructor(
    private readonly context: ClusterContext,
    private readonly avoid?: string,
  ) {}

  members(): Promise<StoreMember[]> {
    return askPeers(this.context, this.avoid, async ({ name, address, login }) =>
      parseMembers(await runReadOnly(name, login, MEMBERS, { ADDRESS: address })),
    );
  }

  /**
   * This avoids `microk8s leave`, which stops dqlite before it asks to be removed, and then serves an empty cluster
   * with this cluster's CA.
   */
  async remove(node: NodeRef, login: SshLogin): Promise<void> {
    const members = await this.members();
    const risk = this.risk(members, node.address, true);
    if (risk) throw new Error(risk);
    if (members.length === 2 && members.some(({ address, voting }) => address === node.address && voting)) {
      await runScript(node.name, login, STEP_DOWN, {});
      throw new Error('it is still the only voter');
    }
    // A failure is harmless here, because a machine that doesn't answer has nothing to stop.
    await runScript(node.name, login, STOP, {}).catch(() => undefined);
    await this.forget(node.address);
  }

  /** Removes a member that has stopped, or that has only partly joined, from dqlite's list. */
  async forget(address: string): Promise<void> {
    const isMember = async (): Promise<boolean> => (await this.members()).some((member) => member.address === address);
    if (!(await isMember())) return;
    await askPeers(this.context, address, ({ name, login }) => runScript(name, login, REMOVE, { MEMBER: address }));
    if (await isMember()) throw new Error(`dqlite still lists ${address}`);
  }

  async status(): Promise<EtcdStatus[]> {
    const { controlPlanes } = this.context;
    const { value: members, error } = await probe('dqlite', this.members(), probeSeconds(this.context));
    if (!members) return controlPlanes.map((address) => ({ address, fault: error }));
    return [...new Set([...controlPlanes, ...members.map(({ address }) => address)])].map((address): EtcdStatus => {
      const member = members.find((one) => one.address === address);
      if (!member) return { address, role: 'no member', fault: NOT_A_MEMBER };
      const stray = controlPlanes.includes(address) ? undefined : NOT_A_CONTROL_PLANE;
      return { address, role: member.voting ? 'voter' : 'spare', fault: member.healthy ? stray : 'it does not answer' };
    });
  }

  async checkHealth(address: string): Promise<void> {
    const up = (await this.members()).filter(({ healthy }) => healthy);
    if (!up.some((member) => member.address === address)) throw new Error('its dqlite does not answer');
    const voters = up.filter(({ voting }) => voting).length;
    if (up.length >= DQLITE_VOTERS && voters < DQLITE_VOTERS) throw new Error(`dqlite has only ${voters} voters`);
  }
}

export const openDqlite: OpenDatastore = (context, avoid) => new Dqlite(context, avoid);
