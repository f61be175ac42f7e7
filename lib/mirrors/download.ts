import { rootCertificates } from 'node:tls';
import type * as k8s from '@pulumi/kubernetes';
import { type Dispatcher, EnvHttpProxyAgent, interceptors } from 'undici';
import { send } from '../http';
import { isExcepted } from '../proxy';
import { type Mirror, type Mirrors, trustedCa } from './settings';

/** Rewrites a URL to its mirror, which is either one base URL or a map from URL prefixes to their replacements. */
export function mirrored(url: string, mirror: Mirror): string {
  if (typeof mirror === 'string') return url.replace(/^https?:\//, () => mirror);
  const [prefix, replacement] = mirrorPrefixes(mirror).find(([from]) => `${url}/`.startsWith(`${from}/`)) ?? ['', ''];
  return replacement + url.slice(prefix.length);
}

/** Sorts the prefixes longest first, so that the most specific one matches. */
export function mirrorPrefixes(mirror: Record<string, string> = {}): [from: string, to: string][] {
  return Object.entries(mirror).sort(([a], [b]) => b.length - a.length);
}

/** Returns the options for a Helm repository. If charts are mirrored, they name the mirror and its CA. */
export function chartRepository(url: string, { charts, caFile }: Mirrors): k8s.types.input.helm.v3.RepositoryOpts {
  return { repo: mirrored(url, charts), caFile: charts && caFile };
}

/** The mirror and the CA with which the machine that runs Pulumi downloads artifacts. */
export interface Source {
  readonly mirror?: Mirror;
  readonly ca: string;
}

export const artifactSource = (mirrors: Mirrors): Source => ({ mirror: mirrors.artifacts, ca: trustedCa(mirrors) });

/** undici reads no ranges in NO_PROXY, so a host that is in one is added by name. */
function proxyExceptionsFor(url: string): string {
  const exceptions = process.env.no_proxy ?? process.env.NO_PROXY ?? '';
  return exceptions.includes('/') && isExcepted(url, exceptions) ? `${exceptions},${new URL(url).host}` : exceptions;
}

/** Calls `use` with a dispatcher for the URL that trusts the CA, takes this machine's proxy and follows redirects. */
export async function withDispatcher<T>(
  url: string,
  ca: string,
  use: (dispatcher: Dispatcher) => Promise<T>,
): Promise<T> {
  const tls = ca ? { ca: [...rootCertificates, ca] } : {};
  const agent = new EnvHttpProxyAgent({ connect: tls, requestTls: tls, noProxy: proxyExceptionsFor(url) });
  return use(agent.compose(interceptors.redirect({ maxRedirections: 5 }))).finally(() => agent.destroy());
}

export async function download(original: string, { mirror, ca }: Source): Promise<string> {
  const url = mirrored(original, mirror);
  const { status, text } = await withDispatcher(url, ca, (dispatcher) => send(url, { dispatcher, seconds: 20 }));
  if (status !== 200) throw new Error(`${url} answered HTTP ${status}`);
  return text;
}

/** Downloads a list in the format of `sha256sum` or `sha512sum`, and returns the checksum of one file. */
export async function publishedChecksum(listUrl: string, fileName: string, source: Source): Promise<string> {
  for (const line of (await download(listUrl, source)).split('\n')) {
    const [, checksum, name] = /^([0-9a-f]{64}|[0-9a-f]{128}) [ *](\S+)/.exec(line) ?? [];
    if (checksum && name === fileName) return checksum;
  }
  throw new Error(`${mirrored(listUrl, source.mirror)} lists no checksum for ${fileName}`);
}
