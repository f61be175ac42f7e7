import { LabError } from '../errors';

/** An EKS Distro release that the lab has upstream's binaries for. */
export interface Release {
  readonly channel: string;
  readonly number: number;
  readonly kubernetes: string;
  /** The pause tag that is built into its kubeadm. */
  readonly pauseAlias: string;
}

export const DEFAULT_RELEASE = '1-34-9';

export const RELEASES: Readonly<Record<string, Release>> = {
  '1-33-9': { channel: '1-33', number: 9, kubernetes: 'v1.33.4', pauseAlias: '3.10' },
  '1-34-9': { channel: '1-34', number: 9, kubernetes: 'v1.34.3', pauseAlias: '3.10.1' },
  '1-34-10': { channel: '1-34', number: 10, kubernetes: 'v1.34.3', pauseAlias: '3.10.1' },
};

// What every release shares: Debian 13's etcd and CNI plugins, and the toolchain's CoreDNS.
export const ETCD_VERSION = 'v3.5.16';
export const CNI_PLUGINS_VERSION = 'v1.1.1';
export const COREDNS_VERSION = 'v1.14.3';

export function findRelease(name: string): Release {
  const release = Object.hasOwn(RELEASES, name) ? RELEASES[name] : undefined;
  if (!release) throw new LabError(`The lab has no release ${name}; it has ${Object.keys(RELEASES).join(', ')}.`);
  return release;
}
