import { savedOutputsByUrn } from '../pulumi/outputs';
import { nameOf } from '../pulumi/saved-stack';

/** The type token of a Helm release, which also serves as its kind here. */
export const HELM_RELEASE = 'kubernetes:helm.sh/v3:Release';

/** A Kubernetes object or Helm release in the stack's state. */
export interface SavedObject {
  /** The name of its Pulumi resource. */
  readonly resourceName: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** The content, if the object is a ConfigMap. */
  readonly data?: Readonly<Record<string, string>>;
}

type Identity = Pick<SavedObject, 'name' | 'namespace'>;
type Outputs = Identity & Pick<SavedObject, 'data'> & { readonly metadata?: Identity };

/** Returns the objects that were in the state when this run began, except replaced ones that await deletion. */
export async function savedObjects(): Promise<SavedObject[]> {
  return [...(await savedOutputsByUrn<Outputs | undefined>())].flatMap(([urn, outputs]) => {
    const type = urn.split('::')[2]?.split('$').at(-1) ?? '';
    const identity = type === HELM_RELEASE ? outputs : outputs?.metadata;
    if (!type.startsWith('kubernetes:') || !identity) return [];
    const kind = type === HELM_RELEASE ? type : type.replace(/.*:/, '');
    return { resourceName: nameOf(urn), kind, name: identity.name, namespace: identity.namespace, data: outputs?.data };
  });
}
