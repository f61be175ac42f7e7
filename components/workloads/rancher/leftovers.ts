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
const RANCHERS_NAMESPACES = [AGENT_NAMESPACE, FLEET_NAMESPACE, 'cattle-impersonation-system'];
const FINALIZER = 'controller.cattle.io/namespace-auth';
// The Job sleeps for a minute before it starts.
const JOB_SECONDS = 180;

/** Fleet's agent would uninstall all that it has deployed when it sees its cluster go from Rancher. */
export async function stopFleetAgent(api: KubernetesApi, seconds: number): Promise<void> {
  await waitFor("Fleet's agent to stop", seconds, async () => {
    for (const kind of ['deployments', 'statefulsets']) {
      await api.remove(`/apis/apps/v1/namespaces/${FLEET_NAMESPACE}/${kind}/fleet-agent`);
    }
    const pods = await api.list<KubernetesObject>(
      `${NAMESPACES}/${FLEET_NAMESPACE}/pods?labelSelector=app%3Dfleet-agent`,
    );
    // Past its grace period, a pod is on a node that is down.
    const running = pods.filter(({ metadata }) => !(Date.parse(metadata.deletionTimestamp ?? '') < Date.now()));
    if (running.length > 0) throw new Error(`pod ${running[0]?.metadata.name} is still there`);
  });
}

/** Rancher's clean-up would delete the next import's agent. One that can't finish is stopped. */
export async function awaitCleanup(api: KubernetesApi): Promise<void> {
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

/** Removes what Rancher's clean-up leaves: its two proxy roles, or everything if it could not reach the agent. */
export async function removeLeftovers(api: KubernetesApi, owner: string, seconds: number): Promise<void> {
  const ours = `?labelSelector=${encodeURIComponent(`${OWNER_LABEL}=${owner}`)}`;
  await waitFor("the leftovers of Rancher's agent to go", seconds, async () => {
    // The roles are made first and removed last, so they tell whether anything here is ours.
    if ((await api.list(`${RBAC[1]}${ours}`)).length === 0) return;
    // Without their server, these refuse every change to a namespace.
    for (const path of WEBHOOKS) await api.remove(path);
    const namespaces = (await api.list<KubernetesObject>(NAMESPACES)).map(({ metadata }) => metadata);
    for (const { name, finalizers } of namespaces.filter((namespace) => namespace.finalizers?.includes(FINALIZER))) {
      const metadata = { finalizers: finalizers?.filter((finalizer) => finalizer !== FINALIZER) };
      await api.call('PATCH', `${NAMESPACES}/${name}`, { metadata }).catch(tolerate(404));
    }
    const left = namespaces.filter(({ name }) => RANCHERS_NAMESPACES.includes(name));
    for (const { name } of left.filter(({ deletionTimestamp }) => !deletionTimestamp)) {
      await api.remove(`${NAMESPACES}/${name}`);
    }
    if (left.length > 0) throw new Error(`still terminating: ${left.map(({ name }) => name).join(', ')}`);
    for (const path of RBAC) await api.remove(path + ours);
  });
}
