import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import type { Reference } from './live';
import { groupOf, type KubeObject, placeOf, typeOf, versionOf } from './objects';

const USUAL_VERSIONS = ['v1', 'v2'].flatMap((major) =>
  ['', 'alpha1', 'alpha2', 'alpha3', 'beta1', 'beta2'].map((stage) => major + stage),
);
const SECRET_FIELDS = ['data', 'stringData'];

interface Metadata {
  readonly namespace?: string;
  readonly uid?: string;
  readonly generation?: number;
}

/** One object of any kind, under the type that the kubernetes plugin gives it. */
export class ObjectResource extends pulumi.CustomResource {
  declare private readonly metadata: pulumi.Output<Metadata>;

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
