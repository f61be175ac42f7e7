import { LabError } from '../errors';

/** An EKS Distro release that the lab imitates with upstream Kubernetes binaries. */
export interface Release {
  readonly channel: string;
  readonly number: number;
  readonly kubernetes: string;
  readonly etcd: string;
  /** The tag of the pause image that is built into the release's kubeadm. */
  readonly pauseAlias: string;
  /** Whether Kubernetes, etcd and containerd are built from Go modules, which takes minutes. */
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

/**
 * The product's default version. It is published with the first release that is built from source, so `npm start`
 * doesn't need it.
 */
export const DEFAULT_CONTAINERD = '2.3.4';
/** The lab publishes Debian 13's containerd 1.7 as this version, the earliest that suits Kubernetes 1.34. */
export const DEBIAN_CONTAINERD = '1.7.28';

// Every release uses Debian 13's CNI plugins and the toolchain's CoreDNS.
export const CNI_PLUGINS_VERSION = 'v1.1.1';
export const COREDNS_VERSION = 'v1.14.3';

export function findRelease(name: string): Release {
  const release = Object.hasOwn(RELEASES, name) ? RELEASES[name] : undefined;
  if (!release) throw new LabError(`The lab has no release ${name}; it has ${Object.keys(RELEASES).join(', ')}.`);
  return release;
}
