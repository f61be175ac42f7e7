import type * as k8s from '@pulumi/kubernetes';
import type { RemoteChart } from '../mirrors/chart-download';
import type { Mirrors } from '../mirrors/settings';

export interface RequiredFile {
  readonly url: string;
  /** The checksum, as `sha256:HEX` or `sha512:HEX`. A release manifest or a list of checksums has none. */
  readonly checksum?: string;
}

/** Returns the arguments of a chart's Helm release, given the stack's mirrors. */
export type RequiredChart = (mirrors: Mirrors) => k8s.helm.v3.ReleaseArgs;

export interface RequiredHelmChart {
  /** A chart to download, or the path of one in the project. */
  readonly source: RemoteChart | string;
  readonly release: string;
  readonly namespace: string;
  readonly values: object;
  /** The user name for its repository. */
  readonly username?: string;
  /** The name under which the secrets `chartPasswords` and `chartValues` have its items. */
  readonly entry: string;
}

/** Everything that one part of a stack downloads. The names are the upstream ones, not those on a mirror. */
export interface RequiredArtifacts {
  readonly files?: readonly RequiredFile[];
  readonly images?: readonly string[];
  readonly charts?: readonly RequiredChart[];
  /** The charts that HelmChart components install. */
  readonly helmCharts?: readonly RequiredHelmChart[];
  readonly aptPackages?: readonly string[];
  /** The npm packages whose Pulumi plugins this part runs. */
  readonly sdks?: readonly string[];
  /** Sentences about downloads that can't be listed by name. */
  readonly notes?: readonly string[];
  /** The errors that have left this list incomplete. */
  readonly problems?: readonly string[];
}
