import { typeOf } from '../../../lib/kubernetes/objects';
import { registryOf } from '../../../lib/mirrors/locate';
import { contentsOf, manifestObjects, resourceParts } from './contents';
import { imageFor } from './images';
import { withoutEmptyCa } from './jobs';
import { containersOf, CRD, type CrdKind, identityOf, JOB, kindsOf, type KubeObject, podOf } from './objects';
import { hasKnownScope } from './placement';
import type { Condition, OperatorSettings } from './settings';

export interface LaidOutResource {
  readonly object: KubeObject;
  readonly waitFor?: Condition;
  readonly seconds: number;
}

/** An operator's objects, in the order of their creation. They are deleted in the reverse order. */
export interface OperatorLayout {
  /** Every namespace that an object is in, whether or not the manifest declares it. */
  readonly namespaces: readonly KubeObject['metadata'][];
  readonly crds: readonly KubeObject[];
  /** RBAC, Services, Secrets and whatever else the pods may need. */
  readonly supportObjects: readonly KubeObject[];
  readonly workloads: readonly KubeObject[];
  /** Webhook configurations and APIServices, which make the API server call the pods. */
  readonly webhooks: readonly KubeObject[];
  readonly resources: readonly LaidOutResource[];
  readonly kinds: readonly CrdKind[];
  /** The objects that were given `namespace` although only the cluster knows whether their kind has one. */
  readonly ofUnknownScope: ReadonlySet<string>;
  /** The namespaces that have a pod which uses the pull Secret. */
  readonly pullSecretNamespaces: readonly string[];
}

const WEBHOOK_TYPES = /^(\w+WebhookConfiguration\.admissionregistration|APIService\.apiregistration)\.k8s\.io$/;

export function layOutOperator(
  settings: OperatorSettings,
  pullSecret: string,
  clusterScopedKinds: readonly string[] = [],
): OperatorLayout {
  const contents = contentsOf(settings, clusterScopedKinds);
  const manifest = contents.manifest.flatMap(({ objects }) => objects);
  const kinds = kindsOf(manifest);
  const stageOf = (object: KubeObject): keyof OperatorLayout => {
    const type = typeOf(object);
    if (type === 'Namespace') return 'namespaces';
    if (type === CRD) return 'crds';
    if (WEBHOOK_TYPES.test(type)) return 'webhooks';
    if (kinds.some((kind) => kind.type === type)) return 'resources';
    return podOf(object) ? 'workloads' : 'supportObjects';
  };
  const staged = (stage: keyof OperatorLayout): KubeObject[] => manifest.filter((object) => stageOf(object) === stage);

  const given = contents.resources.flatMap(({ objects, waitFor, timeout = settings.timeout }) =>
    objects.map((object) => ({ object, waitFor, seconds: timeout })),
  );
  const all = [...manifest, ...given.map(({ object }) => object)];
  const workloads = staged('workloads');
  const hasJobs = workloads.some((object) => typeOf(object) === JOB);
  const pullSecretNamespaces = workloads.filter((object) => setImages(object, settings, pullSecret));
  const written = [...manifestObjects(settings), ...[...resourceParts(settings)].flatMap(({ objects }) => objects)];
  const unplaced = new Set(written.map(identityOf));
  const foreign = all.filter((object) => !hasKnownScope(object) && !kinds.some(({ type }) => type === typeOf(object)));
  return {
    namespaces: namespacesOf(all),
    crds: staged('crds'),
    supportObjects: staged('supportObjects'),
    workloads,
    webhooks: hasJobs ? staged('webhooks').map(withoutEmptyCa) : staged('webhooks'),
    resources: [
      ...staged('resources').map((object) => ({ object, seconds: settings.timeout })),
      ...given.filter(({ object }) => typeOf(object) !== 'Namespace'),
    ],
    kinds,
    ofUnknownScope: new Set(foreign.map(identityOf).filter((identity) => !unplaced.has(identity))),
    pullSecretNamespaces: [...new Set(pullSecretNamespaces.map(({ metadata }) => metadata.namespace || 'default'))],
  };
}

/** Sets the workload's images and pull Secret in place. Returns whether it uses the pull Secret. */
function setImages(object: KubeObject, { images, login }: OperatorSettings, pullSecret: string): boolean {
  const containers = containersOf(object);
  for (const container of containers) container.image = imageFor(images, object, container);
  const pod = podOf(object);
  if (!pod || !containers.some(({ image }) => registryOf(image) === login?.registry)) return false;
  const others = pod.imagePullSecrets?.filter(({ name }) => name !== pullSecret) ?? [];
  pod.imagePullSecrets = [{ name: pullSecret }, ...others];
  return true;
}

function namespacesOf(objects: readonly KubeObject[]): KubeObject['metadata'][] {
  const used = objects.flatMap(({ metadata }) => (metadata.namespace ? { name: metadata.namespace } : []));
  const declared = objects.filter((object) => typeOf(object) === 'Namespace').map(({ metadata }) => metadata);
  return [...new Map([...used, ...declared].map((metadata) => [metadata.name, metadata])).values()];
}
