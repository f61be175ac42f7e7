import * as pulumi from '@pulumi/pulumi';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { dataGuard } from '../../../lib/data-loss/guard';
import { digest } from '../../../lib/digest';
import type { ObjectMeta } from '../../../lib/kubernetes/objects';
import type { Transform } from '../../../lib/pulumi/transform';
import type { OperatorLayout } from './layout';
import type { Reference } from './live';
import { keepIfClaim } from './losses';
import { DEPLOYMENT, groupOf, type KubeObject, placeOf, typeOf, versionOf } from './objects';
import type { OperatorSettings } from './settings';

// The plugin would wait for the pods of these, which either come later or have a wait of ours that says more.
const UNAWAITED = [DEPLOYMENT, 'Service', 'Ingress.networking.k8s.io', 'PersistentVolumeClaim'];

const USUAL_VERSIONS = ['v1', 'v2'].flatMap((major) =>
  ['', 'alpha1', 'alpha2', 'alpha3', 'beta1', 'beta2'].map((stage) => major + stage),
);
const SECRET_FIELDS = ['data', 'stringData'];

/** One object of any kind, under the type that the kubernetes plugin gives it. */
export class ObjectResource extends pulumi.CustomResource {
  declare private readonly metadata: pulumi.Output<ObjectMeta>;

  /** `versions` are those that the object may have had, so that a new `apiVersion` updates it in place. */
  constructor(
    operator: string,
    readonly object: KubeObject,
    options: pulumi.CustomResourceOptions,
    versions: readonly string[] = [],
  ) {
    const token = (version: string): string => `kubernetes:${groupOf(object) || 'core'}/${version}:${object.kind}`;
    const others = [...new Set([...versions, ...USUAL_VERSIONS])].filter((version) => version !== versionOf(object));
    const secrets = typeOf(object) === 'Secret' ? SECRET_FIELDS.filter((field) => object[field]) : [];
    const inputs = { ...object, ...Object.fromEntries(secrets.map((field) => [field, pulumi.secret(object[field])])) };
    super(token(versionOf(object)), `${operator}/${placeOf(object)}`, inputs, {
      aliases: others.map((version) => ({ type: token(version) })),
      additionalSecretOutputs: secrets.length > 0 ? SECRET_FIELDS : [],
      ...options,
    });
  }

  reference(): pulumi.Output<Reference> {
    const { apiVersion, kind, metadata } = this.object;
    return this.metadata.apply(({ namespace = 'default' }) => ({ apiVersion, kind, name: metadata.name, namespace }));
  }

  revision(): pulumi.Output<string> {
    return this.metadata.apply(({ uid, generation }) => digest([uid, generation]));
  }
}

/** The object's own annotations win. */
export function annotated(object: KubeObject, more: Record<string, pulumi.Input<string>>): KubeObject {
  const annotations = { ...more, ...object.metadata.annotations } as Record<string, string>;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** What each stage of an operator is declared from. */
export interface Parts {
  readonly name: string;
  readonly parent: pulumi.Resource;
  readonly cluster: KubernetesCluster;
  readonly settings: OperatorSettings;
  readonly plan: OperatorLayout;
  /** What every object but the CRDs is declared with. */
  readonly objectOptions: pulumi.CustomResourceOptions;
  readonly transform?: Transform<KubeObject>;
}

export function declareObject(
  { name, cluster, settings, plan, objectOptions, transform }: Parts,
  given: KubeObject,
  own: pulumi.CustomResourceOptions,
  seconds: number = settings.timeout,
): ObjectResource {
  const object = UNAWAITED.includes(typeOf(given)) ? annotated(given, { 'pulumi.com/skipAwait': 'true' }) : given;
  const customTimeouts = { create: `${seconds}s`, update: `${seconds}s`, delete: `${seconds}s` };
  const options = { ...objectOptions, deletedWith: cluster.anchor, customTimeouts, ...own };
  transform?.(object, options, name);
  keepIfClaim(dataGuard(), object);
  return new ObjectResource(name, object, options, plan.kinds.find(({ type }) => type === typeOf(object))?.versions);
}
