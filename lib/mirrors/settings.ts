import type * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import { certificateRule, certificatesIn } from '../schema/certificates';
import { edit } from '../schema/edit-cost';
import { existingFile, lowerCase, oneLine, parsed, url } from '../schema/fields';
import type { Problem } from '../schema/problems';

/** A base URL, under which `https://HOST/PATH` is `BASE/HOST/PATH`; or a mapping from URL prefixes to their mirrors. */
const mirror = z.union([url(), z.record(url(), url())]).optional();

// An IPv6 address takes brackets only before a port; containerd would read `[::1]` as a domain.
const proxyException = parsed(
  (text) => (/^([\w.:/*-]+|\[[\da-f:.]+\](:\d+)?)$/i.test(text) ? text.replace(/^\[(.*)\]$/, '$1') : undefined),
  'one host, domain or range for each entry, such as .corp.example or 10.0.0.0/8',
);

export const mirrorsSchema = z.object({
  /**
   * The mirror for release manifests, binaries, checksum lists and cloud images. Give a base URL, or a mapping from URL
   * prefixes to their mirrors.
   */
  artifacts: edit('live', mirror),
  /** The mirror for Helm repositories. Give a base URL, or a mapping from URL prefixes to their mirrors. */
  charts: edit('live', mirror),
  /** The mirror for the nodes' apt sources. Give a base URL, or a mapping from URL prefixes to their mirrors. */
  apt: edit('live', mirror),
  /**
   * Mirrors and logins for container registries. `NAME` is the registry as image references spell it, such as
   * `docker.io`.
   */
  registries: edit(
    'roll',
    z
      .record(
        lowerCase(/^[a-z0-9][a-z0-9.-]*(:\d+)?$/, 'a registry name such as docker.io or harbor.example.net:5000'),
        z.object({
          /**
           * The URL of this registry's mirror, [as Harbor, Nexus or Artifactory gives it](configuration.md#registries).
           * If you leave it out, only the login applies.
           */
          url: url().optional(),
          /** The user name to log in with. Put the password in the secret `registryPasswords`. */
          username: oneLine.optional(),
        }),
      )
      .default({}),
  ),
  /**
   * A PEM file with extra CAs to trust for all mirrors and for S3. The stack does not install them on the Proxmox
   * hosts, so do that yourself.
   */
  caFile: edit('roll', existingFile.optional()),
  /** The HTTP proxy that the nodes use. The machine that runs Pulumi uses its own `HTTPS_PROXY` instead. */
  proxy: edit(
    'roll',
    z
      .object({
        /** The URL of the proxy, without a user name or password. */
        url: url(),
        /** The user name for the proxy. Put the password in the secret `proxyPassword`. */
        username: oneLine.optional(),
        /** Extra hosts, domains and address ranges that bypass the proxy. The cluster's own ranges always bypass it. */
        noProxy: z.array(proxyException).default([]),
      })
      .optional(),
  ),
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
