import { KubernetesApi } from '../../../lib/kubernetes/api';
import { waitFor } from '../../../lib/retry';

const SECONDS = 60;

/** Returns undefined for a cluster that doesn't answer, if the kubernetes provider has been told to give up on one. */
export async function apiForDelete(kubeconfig: string): Promise<KubernetesApi | undefined> {
  const api = await KubernetesApi.from(kubeconfig);
  const answer = (): Promise<KubernetesApi> => api.call('GET', '/version').then(() => api);
  if (process.env.PULUMI_K8S_DELETE_UNREACHABLE === 'true') return answer().catch(() => undefined);
  return waitFor('the Kubernetes API', SECONDS, answer);
}
