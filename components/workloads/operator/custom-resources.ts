import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { Step } from '../../../lib/pulumi/step';
import { conditionMet } from './condition';
import { kindsOf, placeOf, typeOf } from './objects';
import { annotated, declareObject, type Parts } from './resource';

function declareSchemas({ name, parent, plan }: Parts): Map<string, pulumi.Output<string>> {
  const used = new Set(plan.resources.map(({ object }) => typeOf(object)));
  const schemas = plan.crds.flatMap((crd) => kindsOf([crd]).map(({ type }) => ({ type, digest: digest(crd.spec) })));
  return new Map(
    schemas
      .filter(({ type }) => used.has(type))
      .map(({ type, digest }) => {
        const step = new Step<{ digest: string }, string>(schemaVersion, `${name}/${type}`, { digest }, { parent });
        return [type, step.result];
      }),
  );
}

export function declareResources(parts: Parts, manager: pulumi.Resource): void {
  const { name, parent, cluster, plan } = parts;
  const schemas = declareSchemas(parts);
  for (const { object, waitFor: condition, seconds } of plan.resources) {
    const schema = schemas.get(typeOf(object));
    const given = annotated(object, {
      // As kubectl deletes. In the foreground, a manager makes again what Kubernetes removes.
      'pulumi.com/deletionPropagationPolicy': 'background',
      ...(schema && { 'proxmox-eksd/schema': schema }),
    });
    // Deleted even if the whole cluster goes: a finalizer may clear up outside it.
    const resource = declareObject(parts, given, { dependsOn: manager, deletedWith: undefined }, seconds);
    if (!condition) continue;
    const revision = pulumi.all([resource.revision(), schema]).apply(digest);
    const inputs = { kubeconfig: cluster.kubeconfig, seconds, condition, object: resource.reference(), revision };
    new Step(conditionMet, `${name}/${typeOf(object)}/${placeOf(object)}`, inputs, { parent });
  }
}

/**
 * Gives a CRD's digest back, but as unknown in the preview of a change. Its objects carry that, so the plugin does not
 * try them against the old schema, which would refuse a new field.
 */
export const schemaVersion: Lifecycle<{ digest: string }, { result: string }> = {
  kind: 'Schema',
  create: ({ digest }) => Promise.resolve({ result: digest }),
  update: (_olds, { digest }) => Promise.resolve({ result: digest }),
};
