import { digest } from '../digest';
import { type SavedObject, savedObjects } from './saved-objects';

/** A ConfigMap or Secret that gets a new name whenever its content changes, so that the pods that mount it restart. */
export interface NamedByContent {
  readonly resourceName: string;
  readonly kind: 'ConfigMap' | 'Secret';
  readonly namespace: string;
  readonly prefix: string;
}

/** Returns the version of the object that is in the stack's state. */
export async function currentVersion(object: NamedByContent): Promise<SavedObject | undefined> {
  const pattern = new RegExp(`^${object.prefix}-[0-9a-f]{16}(-[0-9a-f]{8})?$`);
  const versions = (await savedObjects()).filter(
    ({ kind, namespace, name }) => kind === object.kind && namespace === object.namespace && pattern.test(name),
  );
  // A stack with several clusters has several matches. After a rename by alias, none has this resource name.
  return versions.find(({ resourceName }) => resourceName === object.resourceName) ?? versions[0];
}

/**
 * Returns `PREFIX-DIGEST`, plus a digest of the name that it replaces, so that no name is used twice. After a failed
 * run, Pulumi has yet to delete the old object, and that would also delete a new object with the same name.
 */
export async function contentName(object: NamedByContent, content: object): Promise<string> {
  const name = `${object.prefix}-${digest(content)}`;
  const current = (await currentVersion(object))?.name;
  if (!current) return name;
  return current.startsWith(name) ? current : `${name}-${digest(current).slice(0, 8)}`;
}
