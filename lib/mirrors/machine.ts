import { join } from 'node:path';
import type { ScriptValues } from '../ssh/script';
import { mirrorPrefixes } from './download';
import { type Mirrors, trustedCa } from './settings';

function aptPrefixes({ apt }: Mirrors): [from: string, to: string][] {
  return typeof apt === 'string' ? ['http://', 'https://'].map((from) => [from, `${apt}/`]) : mirrorPrefixes(apt);
}

function proxyVariables({ proxy }: Mirrors, password: string): string[] {
  if (!proxy) return [];
  const { protocol, host } = new URL(proxy.url);
  const login = proxy.username ? `${encodeURIComponent(proxy.username)}:${encodeURIComponent(password)}@` : '';
  const url = `${protocol}//${login}${host}`;
  return [`http_proxy=${url}`, `https_proxy=${url}`, `no_proxy=${['localhost', '127.0.0.1', ...proxy.noProxy].join()}`];
}

/** Returns the variables with which scripts/mirrors.sh sets up a machine's CA, apt mirror and proxy. */
export function machineMirrors(mirrors: Mirrors, proxyPassword: string): ScriptValues {
  const prefixes = aptPrefixes(mirrors);
  return {
    MIRROR_CA: trustedCa(mirrors),
    APT_FROM: prefixes.map(([from]) => from),
    APT_TO: prefixes.map(([, to]) => to),
    PROXY: proxyVariables(mirrors, proxyPassword),
  };
}

/** The path of that shell library, for the scripts that include it. */
export const MIRRORS_LIBRARY = join(__dirname, 'scripts/mirrors');
