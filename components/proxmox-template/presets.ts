import type { Lifecycle } from '../core/lifecycle';
import { download, publishedChecksum, type Source } from '../mirrors/download';

export interface Build {
  /** Dated, so that a host added a year later gets the same image. */
  readonly url: string;
  readonly checksum: string;
}

interface Preset {
  readonly algorithm: 'sha256' | 'sha512';
  newestBuild(source: Source): Promise<Build>;
}

async function serialIn(url: string, pattern: RegExp, source: Source): Promise<string> {
  const serial = pattern.exec(await download(url, source))?.[1];
  if (!serial) throw new Error(`${url} names no build; give template.image a url and sha256 instead`);
  return serial;
}

async function build(folder: string, file: string, list: string, source: Source): Promise<Build> {
  return { url: `${folder}/${file}`, checksum: await publishedChecksum(`${folder}/${list}`, file, source) };
}

export const PRESET_NAMES = ['ubuntu-24.04', 'debian-13'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export const PRESETS: Record<PresetName, Preset> = {
  'ubuntu-24.04': {
    algorithm: 'sha256',
    async newestBuild(source) {
      const base = 'https://cloud-images.ubuntu.com/releases/noble';
      const serial = await serialIn(`${base}/release/unpacked/build-info.txt`, /^serial=([\d.]+)/m, source);
      return build(`${base}/release-${serial}`, 'ubuntu-24.04-server-cloudimg-amd64.img', 'SHA256SUMS', source);
    },
  },
  'debian-13': {
    algorithm: 'sha512',
    async newestBuild(source) {
      const base = 'https://cloud.debian.org/images/cloud/trixie';
      const name = 'debian-13-genericcloud-amd64';
      const serial = await serialIn(`${base}/latest/${name}.json`, /"version":\s*"(\d{8}-\d+)"/, source);
      return build(`${base}/${serial}`, `${name}-${serial}.qcow2`, 'SHA512SUMS', source);
    },
  },
};

interface PinInputs {
  readonly preset: PresetName;
  readonly refresh: number;
  readonly source: Source;
}

const pin = async ({ preset, source }: PinInputs): Promise<{ result: Build }> => ({
  result: await PRESETS[preset].newestBuild(source),
});

/** Remembers which build of a preset the stack uses. */
export const imagePin: Lifecycle<PinInputs, { result: Build }> = {
  kind: 'ImagePin',
  transient: ['source'],
  create: pin,
  update: (_olds, news) => pin(news),
};
