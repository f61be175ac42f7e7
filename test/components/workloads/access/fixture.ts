import { randomUUID } from 'node:crypto';
import { KubernetesApi } from '../../../../lib/kubernetes/api';
import { HttpError } from '../../../../lib/kubernetes/http-status';

/** Keeps objects by their paths, in place of every KubernetesApi. test/lab/access.scenario.ts has the real server. */
export function fakeApi() {
  const cluster = { objects: new Map<string, any>(), changes: [] as string[], isRbacOff: false };
  const { objects, changes } = cluster;

  function list(url: URL) {
    const [label, value] = url.searchParams.get('labelSelector')?.split('=') ?? [];
    const collections = (path: string) => [path, path.replace(/\/namespaces\/[^/]+/, '')];
    return [...objects]
      .filter(([path]) => collections(path.replace(/\/[^/]+$/, '')).includes(url.pathname))
      .map(([, object]) => object)
      .filter(({ metadata: { labels = {} } }) => !label || (value ? labels[label] === value : label in labels));
  }

  function create(collection: string, body: any) {
    const namespace = /\/namespaces\/([^/]+)/.exec(collection)?.[1];
    if (namespace && !objects.has(`/api/v1/namespaces/${namespace}`)) throw new HttpError(404, 'no such namespace');
    const path = `${collection}/${body.metadata.name}`;
    if (objects.has(path)) throw new HttpError(409, 'exists');
    changes.push(`create ${body.metadata.name}`);
    return objects.set(path, { ...body, metadata: { ...body.metadata, uid: randomUUID() } }).get(path);
  }

  function serve(method: string, target: string, body: any) {
    const url = new URL(target, 'https://127.0.0.1');
    const path = decodeURIComponent(url.pathname);
    if (path.endsWith('/subjectaccessreviews')) return { status: { allowed: cluster.isRbacOff } };
    if (path.endsWith('/token')) return { status: { token: `for-${body.spec.expirationSeconds}-s` } };
    if (method === 'POST') return create(path, body);
    if (/(bindings|accounts|claims|secrets)$/.test(path)) return { items: list(url) };
    const object = objects.get(path);
    if (!object) throw new HttpError(404, 'not found');
    if (method === 'DELETE' && objects.delete(path)) changes.push(`delete ${object.metadata.name}`);
    return object;
  }

  const api = Object.create(KubernetesApi.prototype);
  api.text = async (method: string, path: string, body: any) => JSON.stringify(serve(method, path, body));
  jest.spyOn(KubernetesApi, 'from').mockResolvedValue(api);
  return Object.assign(cluster, { api });
}

export const user = (name: string, role = 'view', ...namespaces: string[]): any => ({
  ...{ kind: 'user', name, role },
  ...(namespaces.length > 0 && { namespaces }),
});
