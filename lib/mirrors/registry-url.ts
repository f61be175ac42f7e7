// Nexus and Artifactory serve a registry under each repository's own path. The second group is the repository's name.
const REPOSITORY = /^((?:\/nexus[\w-]*)?\/repository|(?:\/[^/]+)*?\/api\/docker)\/([^/]+)(?:\/v2)?(\/.*)?$/;

export interface RegistryMirror {
  /** The URL to which containerd adds `/NAME/manifests/TAG`. */
  readonly api: string;
  /** What comes before an image's name when a client such as Docker pulls it from the mirror, or pushes it there. */
  readonly imagePrefix: string;
}

/** Reads a registry mirror's URL in the forms that Harbor, Nexus, Artifactory and containerd use. */
export function registryMirror(url: string): RegistryMirror {
  const { origin, host, pathname } = new URL(url);
  const path = pathname.replace(/\/$/, '');
  const mirror = (api: string, project: string): RegistryMirror => ({ api: origin + api, imagePrefix: host + project });
  if (/^\/v2(\/|$)/.test(path)) return mirror(path, path.slice('/v2'.length));
  const [, base, repository, folder = ''] = REPOSITORY.exec(path) ?? [];
  if (repository) return mirror(`${base}/${repository}/v2${folder}`, `/${repository}${folder}`);
  if (path.endsWith('/v2')) return mirror(path, path.slice(0, -'/v2'.length));
  // Any other path is a prefix of the images' names, like a proxy cache project in Harbor.
  return mirror(`/v2${path}`, path);
}
