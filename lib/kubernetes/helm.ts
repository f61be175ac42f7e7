import type { KubernetesApi } from './api';

/** One revision of a release, which Helm keeps in a Secret. */
export interface ReleaseRecord {
  readonly path: string;
  /** Helm began to install, upgrade or roll back to this revision, and has not finished. */
  readonly isPending: boolean;
}

interface Secret {
  readonly metadata: { readonly name: string; readonly labels: { readonly status: string } };
}

export async function releaseRecords(
  api: KubernetesApi,
  { name, namespace }: { readonly name: string; readonly namespace: string },
): Promise<ReleaseRecord[]> {
  const secrets = `/api/v1/namespaces/${namespace || 'default'}/secrets`;
  const records = await api.list<Secret>(`${secrets}?labelSelector=${encodeURIComponent(`owner=helm,name=${name}`)}`);
  return records.map(({ metadata }) => ({
    path: `${secrets}/${metadata.name}`,
    isPending: metadata.labels.status.startsWith('pending-'),
  }));
}
