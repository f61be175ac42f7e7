import type { KeptMounts } from '../../../../lib/contracts/data-disks';
import { type NodeRef } from '../../../../lib/contracts/steps';
import { consentOfThisRun } from '../../../../lib/data-loss/consent';
import { rememberedDiskPlan } from '../../../../lib/data-loss/disk-plans';
import { tolerate } from '../../../../lib/kubernetes/http-status';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { messageOf, waitFor } from '../../../../lib/retry';
import type { SshLogin } from '../../../../lib/ssh/connection';
import { script } from '../../../../lib/ssh/script';
import { runScript } from '../../../../lib/ssh/session';
import { type ClusterContext, currentContext, type NodeInputs, timeoutFactorOf, traitsOf } from '../context';
import { ControlPlaneClient } from '../control-plane-client';
import { OpenDatastore } from '../datastore';
import { drainWhenSafe } from '../drain-when-safe';
import { requireVolumeConsent, recreatePvc } from '../local-volumes';
import { removalLimiterOf } from '../removal-limiter';

export const INSPECT = script(__dirname, 'inspect', 60);
const RELEASE_VIP = script(__dirname, 'release-vip', 60);
const MAX_CLOCK_SKEW_SECONDS = 30;
const CONSENT_SECONDS = 20;

interface MemberInputs extends NodeInputs {
  readonly login: SshLogin;
  /** The ID of the restore, if the stack asks for one. */
  readonly restore?: string;
}

export type CurrentMember = Pick<MemberInputs, 'node' | 'login'>;

/** By the cluster's key and the node's name. Each Member's `check` adds its node, before any later step or delete. */
const currentMembers = new Map<string, Map<string, CurrentMember>>();

/** Gives a step the stack's nodes, or those in `names`, with their current logins. The control planes come first. */
export function membersOfThisRun({ key }: ClusterContext, names?: readonly string[]): CurrentMember[] {
  const known = currentMembers.get(key);
  if (!known || names?.some((name) => !known.has(name))) {
    throw new Error("this run leaves out the cluster's nodes; run it without --target or --exclude");
  }
  const members = [...(names ?? known.keys())].sort().flatMap((name) => known.get(name) ?? []);
  return members.sort((a, b) => Number(b.node.controlPlane) - Number(a.node.controlPlane));
}

/**
 * Stands for a node's membership in the cluster. It is created before the node joins, so that even a partial join is
 * undone. Deleting it drains the node and removes it from the datastore and from Kubernetes. Pulumi deletes the machine
 * only after that.
 */
export const clusterMember = (openDatastore: OpenDatastore): Lifecycle<MemberInputs, { result: string }> => ({
  kind: 'Member',
  ignoreInDiff: ['context'],
  check({ context: { key }, node, login }) {
    currentMembers.set(
      key,
      (currentMembers.get(key) ?? new Map<string, CurrentMember>()).set(node.name, { node, login }),
    );
    return [];
  },

  // A rebuilt node first leaves the cluster, except in a new restore, when there is no running cluster to leave.
  replaces: (olds, news) =>
    olds.incarnation !== news.incarnation && (news.restore === undefined || news.restore === olds.restore),

  create: inspect,
  update: (olds, news) =>
    olds.incarnation === news.incarnation ? Promise.resolve({ result: olds.result }) : inspect(news),

  async delete({ context: saved, node, incarnation, login: savedLogin }) {
    const allowed = await awaitConsent(node);
    const context = currentContext.orSaved(saved);
    const login = { ...savedLogin, bastion: savedLogin.bastion && (context.bastion ?? savedLogin.bastion) };
    const kubernetes = new ControlPlaneClient(context, node.address);
    const live = await waitFor('the Kubernetes API', context.healthSeconds, () => kubernetes.node(node.name)).catch(
      (error: unknown) => {
        const remedy = `Bring a majority of the control planes back, ${traitsOf(context).hasSnapshots ? 'restore a snapshot, ' : ''}or destroy the stack`;
        throw new Error(`Can't remove ${node.name}: ${messageOf(error)}. ${remedy}`, { cause: error });
      },
    );
    const work = (): Promise<void> =>
      leave(context, openDatastore, node, login, allowed, rememberedDiskPlan(incarnation)?.mounts);
    // A worker that is down or cordoned skips the queue. It is already unavailable, and others may be waiting for it.
    const isUnavailable = !node.controlPlane && (!live || live.spec.unschedulable || kubernetes.whyDown(live));
    await (isUnavailable ? work() : removalLimiterOf(context).run(node, work));
  },
});

/** Checks the machine's clock, and returns its machine ID. */
async function inspect({ context, node, login }: MemberInputs): Promise<{ result: string }> {
  const seconds = 90 * timeoutFactorOf(context.healthSeconds);
  const result = await waitFor(`${node.name} to answer with the right time`, seconds, async () => {
    const before = Date.now() / 1000;
    const [machineId = '', time] = (await runScript(node.name, login, INSPECT, {})).split(' ');
    const skew = Math.max(before - Number(time), Number(time) - Date.now() / 1000);
    if (skew > MAX_CLOCK_SKEW_SECONDS) {
      throw new Error(`its clock and this machine's differ by ${Math.round(skew)} s; set up NTP on both`);
    }
    return machineId;
  });
  return { result };
}

/**
 * Waits for this run's `allowDataLoss`, which the cluster's anchor provides. It never comes if `--target` leaves out
 * the cluster's other steps, and a node that was rebuilt in such a run could not join again.
 */
function awaitConsent({ name }: NodeRef): Promise<readonly string[]> {
  return waitFor("the cluster's other steps", CONSENT_SECONDS, () => {
    const allowed = consentOfThisRun();
    if (allowed) return Promise.resolve(allowed);
    throw new Error(`this run leaves them out, so ${name} was not touched; run it without --target or --exclude`);
  });
}

async function leave(
  context: ClusterContext,
  openDatastore: OpenDatastore,
  node: NodeRef,
  login: SshLogin,
  allowed: readonly string[],
  mounts?: KeptMounts,
): Promise<void> {
  const kubernetes = new ControlPlaneClient(context, node.address);
  await requireVolumeConsent(context, node, allowed, mounts);
  await drainWhenSafe(context, openDatastore, node, true);
  // Check again: a pod may have got a new volume here before the cordon, or a broker may have failed during the drain.
  const lost = await requireVolumeConsent(context, node, allowed, mounts).catch(async (error: unknown) => {
    await kubernetes.uncordon(node.name);
    throw error;
  });
  if (node.controlPlane) {
    // A failure is harmless here, because a machine that doesn't answer doesn't hold the VIP.
    await runScript(node.name, login, RELEASE_VIP, {}).catch(() => undefined);
    const store = openDatastore(context, node.address);
    await waitFor(`${node.name} to leave ${store.name}`, context.healthSeconds, () => store.remove(node, login));
  }
  await waitFor(`Kubernetes to delete the node ${node.name}`, context.healthSeconds, () =>
    kubernetes.call('DELETE', `/api/v1/nodes/${node.name}`).catch(tolerate(404)),
  );
  for (const volume of lost) await recreatePvc(context, node, volume);
}
