import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import { artifactSource, mirrored } from '../../../lib/mirrors/download';
import type { Mirrors } from '../../../lib/mirrors/settings';
import { Step } from '../../../lib/pulumi/step';
import { DEFAULT_PRESET, imagePin, PRESETS } from './presets';
import { imagePath, type TemplateSettings } from './settings';

export type Image = {
  readonly checksum: pulumi.Output<string>;
  /** Proxmox infers the disk format from the file's extension, so Ubuntu's `.img` is stored as `.qcow2`. */
  readonly extension: string;
} & ({ readonly url: pulumi.Input<string>; readonly algorithm: string } | { readonly file: string });

export function resolveImage(
  name: string,
  settings: TemplateSettings,
  mirrors: Mirrors,
  parent: pulumi.Resource,
): Image {
  const { image = DEFAULT_PRESET, refresh } = settings;
  if (typeof image === 'string') {
    const inputs = { preset: image, refresh, source: artifactSource(mirrors) };
    const { result } = new Step(imagePin, `${name}-pin`, inputs, { parent });
    const url = result.url.apply((original) => mirrored(original, mirrors.artifacts));
    return { url, checksum: result.checksum, algorithm: PRESETS[image].algorithm, extension: 'qcow2' };
  }
  const extension = /\.(raw|vmdk)$/.exec(imagePath(image).toLowerCase())?.[1] ?? 'qcow2';
  const { url, file = '', sha256 } = image;
  const checksum = pulumi.output(sha256 ?? hashFile(file));
  if (url) return { url: mirrored(url, mirrors.artifacts), checksum, algorithm: 'sha256', extension };
  return { file, checksum, extension };
}

async function hashFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}

interface Destination {
  readonly nodeName: string;
  readonly datastoreId: string;
  readonly vmId: pulumi.Input<number>;
}

/** The name has the VMID so that two stacks never share a file, and the checksum so that two images never do. */
export const imageFileName = (vmId: number, checksum: string, extension: string): string =>
  `eksd-${vmId}-${checksum.slice(0, 12)}.${extension}`;

/** Downloads or uploads the image to a host, and returns its volume ID. */
export function storeImage(
  name: string,
  image: Image,
  { vmId, ...place }: Destination,
  options: pulumi.CustomResourceOptions,
): pulumi.Output<string> {
  const fileName = pulumi.all([vmId, image.checksum]).apply(([id, hex]) => imageFileName(id, hex, image.extension));
  const common = { ...place, contentType: 'import' };
  // The checksum identifies the image, so a new URL or path alone replaces nothing.
  const ignoring = (path: string): pulumi.CustomResourceOptions =>
    pulumi.mergeOptions(options, { ignoreChanges: [path], deleteBeforeReplace: true });
  if ('file' in image) {
    const sourceFile = { path: image.file, fileName, checksum: image.checksum };
    return new proxmoxve.FileLegacy(name, { ...common, sourceFile }, ignoring('sourceFile.path')).id;
  }
  const source = { url: image.url, checksum: image.checksum, checksumAlgorithm: image.algorithm };
  const args = { ...common, ...source, fileName, overwrite: false, uploadTimeout: 1800 };
  return new proxmoxve.download.File(name, args, ignoring('url')).id;
}
