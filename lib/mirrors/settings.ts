import type * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import { certificateRule, certificatesIn } from '../schema/certificates';
import { existingFile, lowerCase, matching, oneLine, url } from '../schema/fields';
import type { Problem } from '../schema/problems';

/** A base URL, under which `https://HOST/PATH` is `BASE/HOST/PATH`; or a mapping from URL prefixes to their mirrors. */
const mirror = z.union([url(), z.record(url(), url())]).optional();

export const mirrorsSchema = z.object({
  /**
   * For release manifests, binaries, checksum lists and cloud images: a base URL, or a mapping of URL prefixes.
   * @edit live
   */
  artifacts: mirror,
  /** For Helm repositories: a base URL, or a mapping of URL prefixes. @edit live */
  charts: mirror,
  /** For the nodes' apt sources: a base URL, or a mapping of URL prefixes. @edit live */
  apt: mirror,
  /** By the registry's name in image references, such as `docker.io`. @edit roll */
  registries: z
    .record(
      lowerCase(/^[a-z0-9][a-z0-9.-]*(:\d+)?$/, 'a registry name such as docker.io or harbor.example.net:5000'),
      z.object({
        /** Its mirror. A path is a Harbor project. Without this, only the login applies. */
        url: url().optional(),
        /** Its password is in the secret `registryPasswords`. */
        username: oneLine.optional(),
      }),
    )
    .default({}),
  /** A PEM file of further CAs, for all of these and for S3. Proxmox hosts must trust it on their own. @edit roll */
  caFile: existingFile.optional(),
  /** The nodes' HTTP proxy. Pulumi's own machine uses its `HTTPS_PROXY`. @edit roll */
  proxy: z
    .object({
      /** The proxy's URL, without a login. */
      url: url(),
      /** Its password is the secret `proxyPassword`. */
      username: oneLine.optional(),
      /** Hosts, domains and ranges that bypass it, beside the cluster's own ranges. */
      noProxy: z.array(matching(/^[\w.:/*-]+$/, 'one host, domain or range for each entry')).default([]),
    })
    .optional(),
});

export type Mirrors = z.output<typeof mirrorsSchema>;
export type Mirror = Mirrors['artifacts'];
export type MirrorsArgs = z.input<typeof mirrorsSchema>;

export interface MirrorPasswords {
  /** By registry name, for each of `mirrors.registries` that has a `username`. */
  readonly registryPasswords?: pulumi.Input<Record<string, string>>;
  /** For `mirrors.proxy.username`. */
  readonly proxyPassword?: pulumi.Input<string>;
}

export const trustedCa = ({ caFile }: Mirrors): string => certificatesIn(caFile);

export const caFileRule = ({ mirrors }: { mirrors: Mirrors }): Iterable<Problem> =>
  certificateRule('mirrors.caFile', mirrors.caFile);

export function* passwordsRule(
  { registries, proxy }: Mirrors,
  given: Partial<Record<keyof MirrorPasswords, unknown>>,
): Iterable<Problem> {
  for (const [name, { username }] of Object.entries(registries)) {
    if (username && given.registryPasswords === undefined) {
      const remedy = `set the secret registryPasswords to {"${name}": "…"}`;
      yield { path: `mirrors.registries.${name}.username`, message: `has no password; ${remedy}` };
    }
  }
  if (proxy?.username && given.proxyPassword === undefined) {
    yield { path: 'mirrors.proxy.username', message: 'has no password; set the secret proxyPassword' };
  }
}
