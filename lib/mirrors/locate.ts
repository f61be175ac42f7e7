import { readFile } from 'node:fs/promises';
import { mirrored } from './download';
import { registryMirror } from './registry-url';
import type { Mirrors } from './settings';

export interface FileArtifact {
  readonly url: string;
  readonly checksum?: string;
  /** The file's path under a mirror that is a single base URL. */
  readonly path: string;
  /** The URL at which the stack's mirror must serve the file. It is undefined if no mirror covers the file. */
  readonly mirror?: string;
}

export interface ImageArtifact {
  readonly image: string;
  readonly mirror?: string;
}

export interface PluginArtifact {
  readonly name: string;
  readonly version: string;
  /** The download server. It is undefined for the plugins that Pulumi hosts. */
  readonly server?: string;
}

export function locateFile(
  { url, checksum }: Pick<FileArtifact, 'url' | 'checksum'>,
  { artifacts }: Mirrors,
): FileArtifact {
  const mirror = mirrored(url, artifacts);
  return { url, checksum, path: mirrored(url, '').slice(1), mirror: mirror === url ? undefined : mirror };
}

/**
 * Expands an image reference as containerd does (`rabbitmq:4` is `docker.io/library/rabbitmq:4`), and finds its mirror.
 */
export function locateImage(reference: string, { registries }: Mirrors): ImageArtifact {
  const registry = registryOf(reference);
  const rest = reference.toLowerCase().startsWith(`${registry}/`) ? reference.slice(registry.length + 1) : reference;
  const name = registry === 'docker.io' && !rest.includes('/') ? `library/${rest}` : rest;
  const url = registries[registry]?.url;
  return { image: `${registry}/${name}`, mirror: url && `${registryMirror(url).imagePrefix}/${name}` };
}

/** Returns the plugin version that the installed SDK package requires. */
export async function pluginOf(sdk: string): Promise<PluginArtifact> {
  let manifest: string;
  try {
    manifest = await readFile(require.resolve(`${sdk}/package.json`), 'utf8');
  } catch (error) {
    throw new Error(`The package ${sdk} is missing, so its plugin is not listed; install it`, { cause: error });
  }
  const { name, version, server } = (JSON.parse(manifest) as { pulumi: PluginArtifact }).pulumi;
  return { name, version, server };
}

export function registryOf(image: string): string {
  return /^(localhost|[^/]*[.:][^/]*)\//.exec(image)?.[1]?.toLowerCase() ?? 'docker.io';
}
