import * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { dataGuard } from '../../../lib/data-loss/guard';
import { digest } from '../../../lib/digest';
import { groupOf, type ObjectMeta, typeOf, versionOf } from '../../../lib/kubernetes/objects';
import type { Transform } from '../../../lib/pulumi/transform';
import { keptJob } from './jobs';
import type { OperatorLayout } from './layout';
import type { ObjectRef } from './live';
import { recordIfClaim } from './losses';
import { DEPLOYMENT, identityOf, JOB, type KubeObject, namespacedName } from './objects';
import type { OperatorSettings } from './settings';

// The kubernetes provider would wait for the pods behind these kinds. Those pods are either created later, or awaited
// by the `Manager` step, which gives better errors.
const UNAWAITED = [DEPLOYMENT, 'Service', 'Ingress.networking.k8s.io', 'PersistentVolumeClaim'];

const USUAL_VERSIONS = ['v1', 'v2'].flatMap((major) =>
  ['', 'alpha1', 'alpha2', 'alpha3', 'beta1', 'beta2'].map((stage) => major + stage),
);
const SECRET_FIELDS = ['data', 'stringData'];

/** A Kubernetes object of any kind, with the type token that the kubernetes provider uses for that kind. */
export class ObjectResource extends pulumi.CustomResource {
  declare private readonly metadata: pulumi.Output<ObjectMeta>;

  /**
   * `versions` lists the API versions that the object may have had, so that a new `apiVersion` updates it in place.
   * If it may be cluster-scoped, its namespace stays out of the resource's name, since a change would not move it.
   */
  constructor(
    operator: string,
    readonly object: KubeObject,
    options: pulumi.CustomResourceOptions,
    { versions = [], mayBeClusterScoped }: { versions?: readonly string[]; mayBeClusterScoped: boolean },
  ) {
    const token = (version: string): string => `kubernetes:${groupOf(object) || 'core'}/${version}:${object.kind}`;
    const others = [...new Set([...versions, ...USUAL_VERSIONS])].filter((version) => version !== versionOf(object));
    const secrets = typeOf(object) === 'Secret' ? SECRET_FIELDS.filter((field) => object[field]) : [];
    const inputs = { ...object, ...Object.fromEntries(secrets.map((field) => [field, pulumi.secret(object[field])])) };
    const fullName = `${operator}/${namespacedName(object)}`;
    super(token(versionOf(object)), mayBeClusterScoped ? `${operator}/${object.metadata.name}` : fullName, inputs, {
      aliases: [
        ...others.map((version) => ({ type: token(version) })),
        ...(mayBeClusterScoped ? [{ name: fullName }] : []),
      ],
      additionalSecretOutputs: secrets.length > 0 ? SECRET_FIELDS : [],
      ...options,
    });
  }

  reference(): pulumi.Output<ObjectRef> {
    const { apiVersion, kind, metadata } = this.object;
    return this.metadata.apply(({ namespace = 'default' }) => ({ apiVersion, kind, name: metadata.name, namespace }));
  }

  revision(): pulumi.Output<string> {
    return this.metadata.apply(({ uid, generation }) => digest([uid, generation]));
  }
}

/** Adds annotations, without overwriting the object's own. */
export function withAnnotations(object: KubeObject, more: Record<string, pulumi.Input<string>>): KubeObject {
  const annotations = { ...more, ...object.metadata.annotations } as Record<string, string>;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** The values that every stage of an operator is declared from. */
export interface OperatorContext {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly cluster: KubernetesCluster;
  readonly settings: OperatorSettings;
  readonly layout: OperatorLayout;
  /** The resource options for every object except the CRDs. */
  readonly objectOptions: pulumi.CustomResourceOptions;
  readonly transform?: Transform<KubeObject>;
}

export function declareObject(
  { name, cluster, settings, layout, objectOptions, transform }: OperatorContext,
  given: KubeObject,
  overrides: pulumi.CustomResourceOptions,
  seconds: number = settings.timeout,
): ObjectResource {
  const [kept, jobOptions] = typeOf(given) === JOB ? keptJob(given, layout) : [given];
  const object = UNAWAITED.includes(typeOf(kept)) ? withAnnotations(kept, { 'pulumi.com/skipAwait': 'true' }) : kept;
  const customTimeouts = { create: `${seconds}s`, update: `${seconds}s`, delete: `${seconds}s` };
  const options = { ...objectOptions, deletedWith: cluster.anchor, customTimeouts, ...jobOptions, ...overrides };
  transform?.(object, options, name);
  recordIfClaim(dataGuard(), object);
  return new ObjectResource(name, object, options, {
    versions: layout.kinds.find(({ type }) => type === typeOf(object))?.versions,
    mayBeClusterScoped: layout.ofUnknownScope.has(identityOf(given)),
  });
}
