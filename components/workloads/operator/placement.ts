// Where the objects that name no namespace go, and whether the rest of the manifest expects them there.
import { z } from 'zod';
import { groupOf, typeOf } from '../../../lib/kubernetes/objects';
import type { Problem } from '../../../lib/schema/problems';
import { shortList } from './live';
import { CRD, type KubeObject } from './objects';

/** The cluster-scoped kinds of Kubernetes itself that a manifest can hold, by API group. */
const CLUSTER_SCOPED = new Map(
  Object.entries({
    '': /^(Namespace|Node|PersistentVolume)$/,
    'admissionregistration.k8s.io': /./,
    'apiextensions.k8s.io': /./,
    'apiregistration.k8s.io': /./,
    'certificates.k8s.io': /^(CertificateSigningRequest|ClusterTrustBundle)$/,
    'flowcontrol.apiserver.k8s.io': /./,
    'networking.k8s.io': /^(IngressClass|IPAddress|ServiceCIDR)$/,
    'node.k8s.io': /./,
    'rbac.authorization.k8s.io': /^Cluster/,
    'resource.k8s.io': /^(DeviceClass|DeviceTaintRule|ResourceSlice)$/,
    'scheduling.k8s.io': /^PriorityClass$/,
    'storage.k8s.io': /^(?!CSIStorageCapacity$)/,
    'storagemigration.k8s.io': /./,
  }),
);

/** Whether the list above settles if objects of this kind have a namespace. */
export const hasKnownScope = (object: KubeObject): boolean =>
  !groupOf(object).includes('.') || CLUSTER_SCOPED.has(groupOf(object));

/** Returns a function that gives `namespace` to an object that needs one and has none. */
export function placeIn(
  namespace: string | undefined,
  clusterScopedKinds: readonly string[],
): (object: KubeObject) => KubeObject {
  const custom = new Set(clusterScopedKinds);
  return (object) => {
    const isClusterScoped = custom.has(typeOf(object)) || CLUSTER_SCOPED.get(groupOf(object))?.test(object.kind);
    if (!namespace || namespace === 'default' || object.metadata.namespace || isClusterScoped) return object;
    return { ...object, metadata: { ...object.metadata, namespace } };
  };
}

const reference = z.object({ name: z.string(), namespace: z.string().min(1) });
const account = reference.extend({ kind: z.literal('ServiceAccount') });
const service = reference.transform((value) => ({ ...value, kind: 'Service' }));
const client = z.object({ service }).transform((value) => value.service);
const webhook = z.object({ clientConfig: client }).transform(({ clientConfig }) => clientConfig);
const conversion = z.object({ conversion: z.object({ webhook }) }).transform((spec) => spec.conversion.webhook);

type Reference = z.output<typeof service>;

/** The ServiceAccounts and Services that an object names together with their namespace. */
export function referencesOf(object: KubeObject): Reference[] {
  const read = (schema: z.ZodType<Reference>, values: unknown): Reference[] =>
    [values].flat().flatMap((value) => schema.safeParse(value).data ?? []);
  const type = typeOf(object);
  if (type.endsWith('RoleBinding.rbac.authorization.k8s.io')) return read(account, object.subjects);
  if (type.endsWith('WebhookConfiguration.admissionregistration.k8s.io')) return read(webhook, object.webhooks);
  if (type === 'APIService.apiregistration.k8s.io') return read(client, object.spec);
  return type === CRD ? read(conversion, object.spec) : [];
}

/** Finds objects that would land in one namespace, while a binding, webhook or APIService looks for them in another. */
export function* misplacedObjects(written: readonly KubeObject[], namespace?: string): Iterable<Problem> {
  const landing = namespace ?? 'default';
  const keyOf = (kind: string, where: string | null | undefined, name: string): string =>
    `${kind} ${where || ''}/${name}`;
  const declared = new Set(written.map((one) => keyOf(typeOf(one), one.metadata.namespace, one.metadata.name)));
  const mismatches = new Map<string, Map<string, KubeObject>>();
  for (const object of written) {
    const references = referencesOf(object);
    const named = new Set(references.map(({ kind, namespace, name }) => keyOf(kind, namespace, name)));
    for (const { kind, namespace: expected, name } of references) {
      const isElsewhere = declared.has(keyOf(kind, '', name)) && !declared.has(keyOf(kind, expected, name));
      // A binding that also names the account where it lands means two accounts of one name.
      if (!isElsewhere || named.has(keyOf(kind, landing, name))) continue;
      const found = mismatches.get(expected) ?? new Map<string, KubeObject>();
      mismatches.set(expected, found.set(`${kind} ${name}`, object));
    }
  }
  for (const [expected, found] of mismatches) {
    const labels = [...found].map(([label, { kind, metadata }]) => `${label} (named by ${kind} ${metadata.name})`);
    const cause = `the manifest expects ${shortList(labels)} in the namespace ${expected}`;
    const remedy = `set namespace to ${expected}, or correct the namespaces in the manifest`;
    const state = namespace ? `is ${namespace}` : 'is missing, so objects without one go to default';
    yield { path: 'namespace', message: `${state}, but ${cause}; ${remedy}` };
  }
}
