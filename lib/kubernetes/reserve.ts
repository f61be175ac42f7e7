import * as pulumi from '@pulumi/pulumi';
import { type KubernetesCluster, workloadKubeconfigOf, workloadProviderOf } from '../contracts/cluster';
import { savedOutputsByUrn } from '../pulumi/outputs';
import { Step } from '../pulumi/step';
import {
  nameReservation,
  type ObjectName,
  type ReservationInputs,
  type Reserved,
  type ReservedObject,
} from './reservation';
import { HELM_RELEASE, type SavedObject, savedObjects } from './saved-objects';

interface DeclaredObject extends ObjectName {
  readonly resourceName: string;
}

/**
 * Returns the resource options for a component's Kubernetes objects and Helm releases. Declare all of them before the
 * next `await`. Their provider adopts existing objects, so each depends on a `Reservation` step, which fails if an
 * object exists that this stack did not create.
 */
export function reserveNames(
  name: string,
  cluster: KubernetesCluster,
  options: pulumi.CustomResourceOptions,
): pulumi.CustomResourceOptions {
  const declared: DeclaredObject[] = [];
  const objects = savedObjects().then((saved) => declared.map((object) => withState(object, name, saved)));
  const { parent, dependsOn } = options;
  const step = new Step(
    nameReservation,
    name,
    { kubeconfig: workloadKubeconfigOf(cluster), objects },
    { parent, dependsOn },
  );

  const reserve: pulumi.ResourceTransformation = ({ type, name: resourceName, props, opts }) => {
    const object = fixedName(type, props);
    if (object) declared.push({ ...object, resourceName });
    const ordered = pulumi.mergeOptions(opts, { dependsOn: step });
    if (type !== HELM_RELEASE) return { props, opts: ordered };
    // Without a new description, Helm would not run once the edit of a killed upgrade is undone.
    const description = resultOf(step, objects).apply((retry): unknown => retry || props.description);
    return { props: { ...props, description }, opts: ordered };
  };
  return { ...options, provider: workloadProviderOf(cluster), transformations: [reserve] };
}

/** A step that only reserves new names has no known result in a preview, which would then show an upgrade. */
function resultOf(
  step: Step<ReservationInputs, string>,
  objects: Promise<readonly ReservedObject[]>,
): pulumi.Output<string> {
  if (!pulumi.runtime.isDryRun()) return step.result;
  return step.urn.apply(async (urn) => {
    const saved = (await savedOutputsByUrn<Partial<Reserved> | undefined>()).get(urn)?.result;
    const hasNewNames = saved === undefined || (await objects).some(({ state }) => state !== 'own');
    return hasNewNames ? pulumi.output(saved ?? '') : step.result;
  }) as unknown as pulumi.Output<string>;
}

/** Returns undefined for a computed name, such as one that holds a digest of the object's content. */
function fixedName(type: string, props: Record<string, unknown>): ObjectName | undefined {
  const isRelease = type === HELM_RELEASE;
  const { name, namespace } = ((isRelease ? props : props.metadata) ?? {}) as Record<string, unknown>;
  if (typeof name !== 'string' || !['string', 'undefined'].includes(typeof namespace)) return undefined;
  const { apiVersion, kind } = isRelease ? { apiVersion: '', kind: type } : (props as unknown as ObjectName);
  return { apiVersion, kind, name, namespace: (namespace ?? '') as string };
}

function withState(
  { resourceName, ...object }: DeclaredObject,
  componentName: string,
  saved: readonly SavedObject[],
): ReservedObject {
  const matches = saved.filter(
    ({ kind, name, namespace }) =>
      name === object.name &&
      kind === object.kind &&
      (namespace === object.namespace || !namespace || !object.namespace),
  );
  const isOwn = matches.some((match) => [resourceName, componentName].includes(match.resourceName));
  return { ...object, state: isOwn ? 'own' : matches.length > 0 ? 'elsewhere' : 'none' };
}
