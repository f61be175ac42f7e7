import * as pulumi from '@pulumi/pulumi';
import { workloadKubeconfigOf } from '../../../lib/contracts/cluster';
import { digest } from '../../../lib/digest';
import { typeOf } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { Step } from '../../../lib/pulumi/step';
import { conditionMet } from './condition';
import { kindsOf, namespacedName } from './objects';
import { declareObject, type OperatorContext, withAnnotations } from './resource';

function declareSchemas({ name, parent, layout }: OperatorContext): Map<string, pulumi.Output<string>> {
  const used = new Set(layout.resources.map(({ object }) => typeOf(object)));
  const schemas = layout.crds.flatMap((crd) => kindsOf([crd]).map(({ type }) => ({ type, digest: digest(crd.spec) })));
  return new Map(
    schemas
      .filter(({ type }) => used.has(type))
      .map(({ type, digest }) => {
        const step = new Step<{ digest: string }, string>(schemaVersion, `${name}/${type}`, { digest }, { parent });
        return [type, step.result];
      }),
  );
}

export function declareResources(context: OperatorContext, manager: pulumi.Resource): void {
  const { name, parent, cluster, layout } = context;
  const kubeconfig = workloadKubeconfigOf(cluster);
  const schemas = declareSchemas(context);
  for (const { object, waitFor: condition, seconds } of layout.resources) {
    const schema = schemas.get(typeOf(object));
    const annotated = withAnnotations(object, {
      // This is kubectl's default. In a foreground deletion, a manager recreates what Kubernetes removes.
      'pulumi.com/deletionPropagationPolicy': 'background',
      ...(schema && { 'proxmox-eksd/schema': schema }),
    });
    // A custom resource is deleted even when the whole cluster is, because its finalizer may clean up outside it.
    const resource = declareObject(context, annotated, { dependsOn: manager, deletedWith: undefined }, seconds);
    if (!condition) continue;
    const revision = pulumi.all([resource.revision(), schema]).apply(digest);
    const inputs = { kubeconfig, seconds, condition, object: resource.reference(), revision };
    new Step(conditionMet, `${name}/${typeOf(object)}/${namespacedName(object)}`, inputs, { parent });
  }
}

/**
 * Returns a CRD's digest, which is unknown while a change of the CRD is previewed. The custom resources carry it in an
 * annotation, so the kubernetes provider doesn't validate them against the old schema, which would reject a new field.
 */
export const schemaVersion: Lifecycle<{ digest: string }, { result: string }> = {
  kind: 'Schema',
  create: ({ digest }) => Promise.resolve({ result: digest }),
  update: (_olds, { digest }) => Promise.resolve({ result: digest }),
};
