import { readFile } from 'node:fs/promises';
import type { RequiredFile } from '../contracts/artifacts';
import { mirrored } from './download';
import type { Mirrors } from './settings';

export interface FileArtifact extends RequiredFile {
  /** Under a mirror that is one base URL. */
  readonly path: string;
  /** Where this stack's mirror must have it. Undefined if none covers it. */
  readonly mirror?: string;
}

export interface ImageArtifact {
  readonly image: string;
  readonly mirror?: string;
}

export interface PluginArtifact {
  readonly name: string;
  readonly version: string;
  /** Undefined for Pulumi's own. */
  readonly server?: string;
}

export function locateFile({ url, checksum }: RequiredFile, { artifacts }: Mirrors): FileArtifact {
  const mirror = mirrored(url, artifacts);
  return { url, checksum, path: mirrored(url, '').slice(1), mirror: mirror === url ? undefined : mirror };
}

/** Spelt out as containerd does it: `rabbitmq:4` is `docker.io/library/rabbitmq:4`. */
export function locateImage(reference: string, { registries }: Mirrors): ImageArtifact {
  const registry = registryOf(reference);
  const rest = reference.toLowerCase().startsWith(`${registry}/`) ? reference.slice(registry.length + 1) : reference;
  const name = registry === 'docker.io' && !rest.includes('/') ? `library/${rest}` : rest;
  const url = registries[registry]?.url;
  return { image: `${registry}/${name}`, mirror: url && `${new URL(url).host}${projectOf(url)}/${name}` };
}

/** The version that the installed SDK asks for. */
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

/** A path in a mirror's URL is a project, as in Harbor's proxy caches, and goes after the API's own prefix. */
export const projectOf = (url: string): string => new URL(url).pathname.replace(/^\/v2(?=\/|$)|\/$/, '');
