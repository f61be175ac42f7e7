import type * as k8s from '@pulumi/kubernetes';
import type { Mirrors } from '../mirrors/settings';

export interface RequiredFile {
  readonly url: string;
  /** As `sha256:HEX` or `sha512:HEX`. A manifest or a list of checksums has none. */
  readonly checksum?: string;
}

/** The arguments of a chart's Release, given the mirrors. */
export type RequiredChart = (mirrors: Mirrors) => k8s.helm.v3.ReleaseArgs;

/** What one part of a stack downloads, by its original names. */
export interface RequiredArtifacts {
  readonly files?: readonly RequiredFile[];
  readonly images?: readonly string[];
  readonly charts?: readonly RequiredChart[];
  readonly aptPackages?: readonly string[];
  /** The npm packages whose plugins it runs. */
  readonly sdks?: readonly string[];
  /** What it needs and can't name. */
  readonly notes?: readonly string[];
  /** Why the rest of its list is missing. */
  readonly problems?: readonly string[];
}
