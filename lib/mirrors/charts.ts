import type * as k8s from '@pulumi/kubernetes';
import { mirrored } from './download';
import type { Mirrors } from './settings';

/** A Helm repository, or its mirror and the CA for that. */
export function chartRepository(url: string, { charts, caFile }: Mirrors): k8s.types.input.helm.v3.RepositoryOpts {
  return { repo: mirrored(url, charts), caFile: charts && caFile };
}
