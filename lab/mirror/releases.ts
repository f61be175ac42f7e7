import { LabError } from '../errors';

/** An EKS Distro release that the lab has upstream's programs for. */
export interface Release {
  readonly channel: string;
  readonly number: number;
  readonly kubernetes: string;
  readonly etcd: string;
  /** The pause tag that is built into its kubeadm. */
  readonly pauseAlias: string;
  /** Its Kubernetes, etcd and containerd are built from Go modules, which takes minutes. */
  readonly fromSource?: boolean;
}

export const DEFAULT_RELEASE = '1-34-9';

export const RELEASES: Readonly<Record<string, Release>> = {
  '1-33-9': { channel: '1-33', number: 9, kubernetes: 'v1.33.4', etcd: 'v3.5.16', pauseAlias: '3.10' },
  '1-34-9': { channel: '1-34', number: 9, kubernetes: 'v1.34.3', etcd: 'v3.5.16', pauseAlias: '3.10.1' },
  '1-34-10': { channel: '1-34', number: 10, kubernetes: 'v1.34.3', etcd: 'v3.5.16', pauseAlias: '3.10.1' },
  '1-35-9': {
    channel: '1-35',
    number: 9,
    kubernetes: 'v1.35.4',
    etcd: 'v3.5.21',
    pauseAlias: '3.10.1',
    fromSource: true,
  },
  '1-36-7': {
    channel: '1-36',
    number: 7,
    kubernetes: 'v1.36.3',
    etcd: 'v3.6.14',
    pauseAlias: '3.10.2',
    fromSource: true,
  },
};

/** The product's default. It comes with the first release that is built from source, so `npm start` does without. */
export const DEFAULT_CONTAINERD = '2.3.4';
/** Debian 13's 1.7, under the earliest version that suits Kubernetes 1.34. */
export const DEBIAN_CONTAINERD = '1.7.28';

// What every release shares: Debian 13's CNI plugins, and the toolchain's CoreDNS.
export const CNI_PLUGINS_VERSION = 'v1.1.1';
export const COREDNS_VERSION = 'v1.14.3';

export function findRelease(name: string): Release {
  const release = Object.hasOwn(RELEASES, name) ? RELEASES[name] : undefined;
  if (!release) throw new LabError(`The lab has no release ${name}; it has ${Object.keys(RELEASES).join(', ')}.`);
  return release;
}
