import { posix } from 'node:path';
import { download, publishedChecksum, type Source } from '../../../lib/mirrors/download';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';

export interface Build {
  /** The URL of a dated build, so that a host that is added a year later gets the same image. */
  readonly url: string;
  readonly checksum: string;
}

interface Preset {
  readonly algorithm: 'sha256' | 'sha512';
  /** The URL of a file that names the newest build. */
  readonly index: string;
  /** Finds the build's serial number in that file. */
  readonly serial: RegExp;
  urlOf(serial: string): string;
}

export const PRESET_NAMES = ['ubuntu-24.04', 'debian-13'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];
export const DEFAULT_PRESET: PresetName = 'ubuntu-24.04';

const UBUNTU = 'https://cloud-images.ubuntu.com/releases/noble';
const DEBIAN = 'https://cloud.debian.org/images/cloud/trixie';

export const PRESETS: Record<PresetName, Preset> = {
  'ubuntu-24.04': {
    algorithm: 'sha256',
    index: `${UBUNTU}/release/unpacked/build-info.txt`,
    serial: /^serial=([\d.]+)/m,
    urlOf: (serial) => `${UBUNTU}/release-${serial}/ubuntu-24.04-server-cloudimg-amd64.img`,
  },
  'debian-13': {
    algorithm: 'sha512',
    index: `${DEBIAN}/latest/debian-13-genericcloud-amd64.json`,
    serial: /"version":\s*"(\d{8}-\d+)"/,
    urlOf: (serial) => `${DEBIAN}/${serial}/debian-13-genericcloud-amd64-${serial}.qcow2`,
  },
};

export const checksumListOf = (name: PresetName, imageUrl: string): string =>
  new URL(`${PRESETS[name].algorithm.toUpperCase()}SUMS`, imageUrl).href;

export async function newestBuild(name: PresetName, source: Source): Promise<Build> {
  const preset = PRESETS[name];
  const serial = preset.serial.exec(await download(preset.index, source))?.[1];
  if (!serial) throw new Error(`${preset.index} names no build; give template.image a url and sha256 instead`);
  const url = preset.urlOf(serial);
  return { url, checksum: await publishedChecksum(checksumListOf(name, url), posix.basename(url), source) };
}

export interface PinInputs {
  readonly preset: PresetName;
  readonly refresh: number;
  readonly source: Source;
}

const pin = async ({ preset, source }: PinInputs): Promise<{ result: Build }> => ({
  result: await newestBuild(preset, source),
});

/** Saves which build of a preset the stack uses, so that a newer build replaces no template until `refresh` changes. */
export const imagePin: Lifecycle<PinInputs, { result: Build }> = {
  kind: 'ImagePin',
  notStored: ['source'],
  create: pin,
  update: (_olds, news) => pin(news),
};
