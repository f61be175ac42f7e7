import { KubernetesApi } from '../../../lib/kubernetes/api';
import { type ReleaseName, type ReleaseRecord, releaseRecords } from '../../../lib/kubernetes/helm-records';
import { probe } from '../../../lib/probe';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { messageOf } from '../../../lib/retry';
import type { WorkloadStatus } from '../workload';
import type { ReleaseInputs } from './holdings';
import { chartName } from './lifetime';

export async function releaseProblems(saved: SavedStack): Promise<WorkloadStatus['problems']> {
  const problems = saved.all<ReleaseInputs>(chartName.kind).map(async ({ inputs }) => {
    const message = await faultOf(inputs).catch(messageOf);
    return message ? { subject: `Helm release ${inputs.namespace}/${inputs.name}`, message } : [];
  });
  return (await Promise.all(problems)).flat();
}

async function faultOf(inputs: ReleaseInputs): Promise<string | undefined> {
  const api = await KubernetesApi.from(inputs.kubeconfig);
  const { value, error } = await probe('the Kubernetes API', releaseRecords(api, inputs));
  return error ?? describe(inputs, value[0]);
}

// Helm's own account of a failure is left out, since it may quote a value.
function describe({ name, namespace }: ReleaseName, newest: ReleaseRecord | undefined): string | undefined {
  if (!newest) return 'is not installed; run `up --refresh`';
  if (newest.status === 'deployed') return undefined;
  if (newest.status !== 'failed') return `is ${newest.status}; unless a run is in progress, run \`up\` to try again`;
  const history = `helm history ${name} --namespace ${namespace}`;
  return `failed at revision ${newest.revision}; see \`${history}\`, fix the cause and run \`up\``;
}
