import type { KubernetesApi } from '../../../lib/kubernetes/api';
import { tolerate } from '../../../lib/kubernetes/http-status';
import type { KubernetesObject } from '../../../lib/kubernetes/objects';
import { waitFor } from '../../../lib/retry';
import { AGENT_NAMESPACE } from './agent';
import { OWNER_LABEL } from './clusters';

const JOBS = '/apis/batch/v1/namespaces/default/jobs';
const NAMESPACES = '/api/v1/namespaces';
const RBAC = ['clusterrolebindings', 'clusterroles'].map((kind) => `/apis/rbac.authorization.k8s.io/v1/${kind}`);
const WEBHOOKS = ['validating', 'mutating'].map(
  (kind) => `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations/rancher.cattle.io`,
);
const FLEET_NAMESPACE = 'cattle-fleet-system';
const RANCHER_NAMESPACES = [AGENT_NAMESPACE, FLEET_NAMESPACE, 'cattle-impersonation-system'];
const FINALIZER = 'controller.cattle.io/namespace-auth';
// Rancher's clean-up Job sleeps for a minute before it starts.
const JOB_SECONDS = 180;

/** Fleet's agent would uninstall everything that it deployed when the cluster is deleted in Rancher. */
export async function stopFleetAgent(api: KubernetesApi, seconds: number): Promise<void> {
  await waitFor("Fleet's agent to stop", seconds, async () => {
    for (const kind of ['deployments', 'statefulsets']) {
      await api.remove(`/apis/apps/v1/namespaces/${FLEET_NAMESPACE}/${kind}/fleet-agent`);
    }
    const pods = await api.list<KubernetesObject>(
      `${NAMESPACES}/${FLEET_NAMESPACE}/pods?labelSelector=app%3Dfleet-agent`,
    );
    // A pod that outlasts its grace period is on a node that is down, so it counts as stopped.
    const running = pods.filter(({ metadata }) => !(Date.parse(metadata.deletionTimestamp ?? '') < Date.now()));
    if (running.length > 0) throw new Error(`pod ${running[0]?.metadata.name} is still there`);
  });
}

/** Waits for Rancher's clean-up Job, which would delete the next import's agent. Deletes a Job that doesn't finish. */
export async function awaitCleanupJob(api: KubernetesApi): Promise<void> {
  const running = async (): Promise<string[]> =>
    (await api.list<KubernetesObject & { status: { succeeded?: number } }>(JOBS))
      .filter(({ metadata, status }) => metadata.name.startsWith('cattle-cleanup-') && !status.succeeded)
      .map(({ metadata }) => metadata.name);
  const deadline = Date.now() + JOB_SECONDS * 1000;
  await waitFor("Rancher's clean-up Job to end", 2 * JOB_SECONDS, async () => {
    const [job] = await running();
    if (!job) return;
    if (Date.now() > deadline) await api.remove(`${JOBS}/${job}?propagationPolicy=Foreground`);
    throw new Error(`default/${job} is still there`);
  });
}

/**
 * Removes the objects that Rancher leaves in a cluster after its deletion there: two proxy roles, or everything if
 * Rancher could not reach the agent.
 */
export async function removeLeftovers(api: KubernetesApi, owner: string, seconds: number): Promise<void> {
  const ownedSelector = `?labelSelector=${encodeURIComponent(`${OWNER_LABEL}=${owner}`)}`;
  await waitFor("the remaining objects of Rancher's agent to be deleted", seconds, async () => {
    // The roles are created first and removed last, so without them nothing here belongs to this import.
    if ((await api.list(`${RBAC[1]}${ownedSelector}`)).length === 0) return;
    // Once their server is gone, these webhooks reject every change to a namespace.
    for (const path of WEBHOOKS) await api.remove(path);
    const namespaces = (await api.list<KubernetesObject>(NAMESPACES)).map(({ metadata }) => metadata);
    for (const { name, finalizers } of namespaces.filter((namespace) => namespace.finalizers?.includes(FINALIZER))) {
      const metadata = { finalizers: finalizers?.filter((finalizer) => finalizer !== FINALIZER) };
      await api.call('PATCH', `${NAMESPACES}/${name}`, { metadata }).catch(tolerate(404));
    }
    const remaining = namespaces.filter(({ name }) => RANCHER_NAMESPACES.includes(name));
    for (const { name } of remaining.filter(({ deletionTimestamp }) => !deletionTimestamp)) {
      await api.remove(`${NAMESPACES}/${name}`);
    }
    if (remaining.length > 0) throw new Error(`still terminating: ${remaining.map(({ name }) => name).join(', ')}`);
    for (const path of RBAC) await api.remove(path + ownedSelector);
  });
}
