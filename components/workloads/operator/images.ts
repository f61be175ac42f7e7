import type { Problem } from '../../../lib/schema/problems';
import { type Container, containersOf, type KubeObject } from './objects';
import type { OperatorSettings } from './settings';

type Images = OperatorSettings['images'];

const keysOf = (object: KubeObject, { name }: Container): string[] => [`${object.metadata.name}/${name}`, name];

function keyFor(images: Images, object: KubeObject, container: Container): string | undefined {
  return keysOf(object, container).find((key) => Object.hasOwn(images, key));
}

export function imageFor(images: Images, object: KubeObject, container: Container): string {
  return images[keyFor(images, object, container) ?? ''] ?? container.image;
}

export function* imageProblems(images: Images, objects: readonly KubeObject[]): Iterable<Problem> {
  const all = objects.flatMap((object) => containersOf(object).map((container) => ({ object, container })));
  const names = [...new Set(all.map(({ container }) => container.name))].join(', ') || 'none';
  for (const key of Object.keys(images)) {
    const path = `images.${key}`;
    const named = all.filter(({ object, container }) => keysOf(object, container).includes(key));
    const changed = named.filter(({ object, container }) => keyFor(images, object, container) === key);
    if (named.length === 0) yield { path, message: `names no container; the manifest has ${names}` };
    if (new Set(changed.map(({ container }) => container.image)).size > 1) {
      const choices = changed.map(({ object, container }) => keysOf(object, container)[0]);
      yield { path, message: `names containers with different images; use ${choices.join(' or ')}` };
    }
  }
  for (const { object, container } of all) {
    const reason = keyFor(images, object, container) ? undefined : whyUnusable(container.image);
    if (reason) yield { path: `images.${container.name}`, message: `is missing, and ${reason}` };
  }
}

function whyUnusable(image: string): string | undefined {
  if (/^controller(:latest)?$/.test(image)) {
    return `the manifest's ${image} is a placeholder; set it to the image that you pushed`;
  }
  if (!image.startsWith('gcr.io/kubebuilder/')) return undefined;
  const copy = image.replace(/^gcr.io\/kubebuilder\/(?=kube-rbac-proxy)/, 'quay.io/brancz/');
  return `${image} was withdrawn in 2025; set it to a copy${copy === image ? '' : `, such as ${copy}`}`;
}
