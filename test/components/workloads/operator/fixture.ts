import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';

export const folder = mkdtempSync(join(tmpdir(), 'operator-'));
afterAll(() => rmSync(folder, { recursive: true }));

let files = 0;

export const yamlOf = (objects: object[]) => objects.map((object) => stringify(object)).join('---\n');

/** Returns the path of a new file. */
export function save(content: string | Buffer | object[]) {
  const path = join(folder, `${files++}.yaml`);
  writeFileSync(path, Array.isArray(content) ? yamlOf(content) : content);
  return path;
}

/** Returns the path of a new folder. */
export function saveFolder(contents: Record<string, string>) {
  const path = join(folder, `${files++}`);
  for (const [name, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return path;
}

export const object = (apiVersion: string, kind: string, place: string, more = {}): any => {
  const [name, namespace] = place.split('/').reverse();
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) }, ...more };
};

export const crd = (group: string, kind: string, versions = ['v1'], scope = 'Namespaced') => {
  const plural = `${kind.toLowerCase()}s`;
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0 })),
    },
  });
};

export const deployment = (place: string, images: Record<string, string>) => {
  const containers = Object.entries(images).map(([name, image]) => ({ name, image }));
  return object('apps/v1', 'Deployment', place, { spec: { template: { spec: { containers } } } });
};

export const BOOK = object('example.com/v1', 'Book', 'first', { spec: { pages: 3 } });
export const ISSUER = object('cert-manager.io/v1', 'Issuer', 'books/self', { spec: { selfSigned: {} } });

export const install = (images: Record<string, string> = { manager: 'example.net/books:v1' }) => [
  object('v1', 'Namespace', 'books'),
  crd('example.com', 'Book'),
  object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'books'),
  deployment('books/manager', images),
];
