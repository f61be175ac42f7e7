import type { Sample } from '../../../lib/kubernetes/discovery';
import type { OperatorLayout } from './deployment';
import { DEPLOYMENT, groupOf, type KubeObject, typeOf } from './objects';
import type { PreflightInputs } from './preflight';

const oneOfEachKind = (objects: readonly KubeObject[]): KubeObject[] => [
  ...new Map(objects.map((object) => [`${object.apiVersion} ${object.kind}`, object])).values(),
];

/** One custom resource of each kind, to try the webhooks with. Kubernetes' own kinds have none to wait for. */
export function samplesOf(objects: readonly KubeObject[]): Sample[] {
  const custom = objects.filter((object) => groupOf(object).includes('.') && !groupOf(object).endsWith('.k8s.io'));
  return oneOfEachKind(custom).map(({ metadata, ...sample }) => sample);
}

/** What the operator asks of the cluster. */
export function preflightInputsOf(
  plan: OperatorLayout,
): Pick<PreflightInputs, 'kinds' | 'used' | 'needs' | 'samples' | 'managers'> {
  const { kinds, supports, workloads, hooks } = plan;
  const resources = plan.resources.map(({ object }) => object);
  const types = kinds.map(({ type }) => type);
  const foreign = [...supports, ...workloads, ...hooks, ...resources].filter(
    (object) => !types.includes(typeOf(object)),
  );
  return {
    kinds,
    used: [...new Set(resources.map(typeOf))].sort(),
    needs: oneOfEachKind(foreign).map(({ apiVersion, kind }) => ({ apiVersion, kind })),
    samples: samplesOf(foreign),
    managers: workloads
      .filter((object) => typeOf(object) === DEPLOYMENT)
      .map(({ metadata }) => `${metadata.namespace || 'default'}/${metadata.name}`),
  };
}
