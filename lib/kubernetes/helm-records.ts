// Helm keeps each revision of a release in a Secret, as JSON that is compressed and encoded twice.
import { gunzipSync, gzipSync } from 'node:zlib';
import { parseAllDocuments } from 'yaml';
import type { KubernetesApi } from './api';
import type { KubernetesObject, LiveObject } from './objects';
import { KUBERNETES_YAML } from './yaml';

export interface ReleaseName {
  readonly name: string;
  readonly namespace: string;
}

export interface ReleaseRecord {
  readonly path: string;
  readonly revision: number;
  /** Helm's word, such as `deployed`, `superseded`, `failed` or `pending-upgrade`. */
  readonly status: string;
  readonly encoded: string;
}

interface RecordContent {
  readonly manifest?: string;
  readonly hooks?: readonly { readonly events?: readonly string[] }[] | null;
  readonly info: { readonly description?: string };
}

export const namespaceOf = ({ metadata }: KubernetesObject, release: ReleaseName): string =>
  metadata.namespace || release.namespace;

/** Returns the revisions that Helm has kept, with the newest first. */
export async function releaseRecords(api: KubernetesApi, { name, namespace }: ReleaseName): Promise<ReleaseRecord[]> {
  const secrets = `/api/v1/namespaces/${namespace || 'default'}/secrets`;
  const records = await api.list<LiveObject & { data?: { release: string } }>(
    `${secrets}?labelSelector=${encodeURIComponent(`owner=helm,name=${name}`)}`,
  );
  return records
    .map(({ metadata: { name: secret, labels: { status = '', version } = {} }, data }) => ({
      path: `${secrets}/${secret}`,
      revision: Number(version),
      status,
      encoded: data?.release ?? '',
    }))
    .sort((a, b) => b.revision - a.revision);
}

export function contentOf({ encoded }: ReleaseRecord): RecordContent {
  const compressed = Buffer.from(Buffer.from(encoded, 'base64').toString(), 'base64');
  return JSON.parse(gunzipSync(compressed).toString()) as RecordContent;
}

/** Reads the objects in YAML that Helm has rendered or would accept. */
export function objectsOfManifest(manifest = ''): KubernetesObject[] {
  return parseAllDocuments(manifest, KUBERNETES_YAML)
    .map((document) => document.toJS({ maxAliasCount: -1 }) as Partial<KubernetesObject & { items: [] }> | null)
    .flatMap((value): Partial<KubernetesObject>[] => value?.items ?? [value ?? {}])
    .filter((object): object is KubernetesObject => Boolean(object.apiVersion && object.kind && object.metadata?.name));
}

/** The objects of a revision, without its hooks. Helm compares the next revision with them, and uninstalls them. */
export const objectsOfRecord = (record: ReleaseRecord): KubernetesObject[] =>
  objectsOfManifest(contentOf(record).manifest);

export async function editRecord(
  api: KubernetesApi,
  record: ReleaseRecord,
  { status = record.status, objects }: { readonly status?: string; readonly objects?: readonly KubernetesObject[] },
): Promise<void> {
  const content = contentOf(record);
  const manifest = objects?.map((object) => `---\n# Source: edited\n${JSON.stringify(object)}\n`).join('');
  const edited = { ...content, manifest: manifest ?? content.manifest, info: { ...content.info, status } };
  const release = Buffer.from(gzipSync(JSON.stringify(edited)).toString('base64')).toString('base64');
  await api.call('PATCH', record.path, { metadata: { labels: { status } }, data: { release } });
}
