import { RunError } from '@pulumi/pulumi';
import { registryMirror } from '../../../lib/mirrors/registry-url';
import type { Mirrors } from '../../../lib/mirrors/settings';
import type { NodeClusterSettings } from './args';

export interface Passwords {
  readonly registries: Readonly<Record<string, string>>;
  readonly proxy: string;
}

export const CRI = 'plugins."io.containerd.grpc.v1.cri"';

// TOML writes strings, numbers and booleans as JSON does.
export const toml = (value: unknown): string => JSON.stringify(value);

const serverOf = (registry: string): string =>
  `https://${registry === 'docker.io' ? 'registry-1.docker.io' : registry}`;

/** Returns containerd's registry logins. They are keyed by host, and one mirror's host may serve several registries. */
export function logins({ registries }: Mirrors, passwords: Passwords): string[] {
  const byHost = new Map<string, string[]>();
  for (const [name, { url, username }] of Object.entries(registries)) {
    if (!username) continue;
    const password = passwords.registries[name];
    if (password === undefined) throw new RunError(`registryPasswords has no entry for "${name}"; add one`);
    byHost.set(new URL(url ?? serverOf(name)).host, [`username = ${toml(username)}`, `password = ${toml(password)}`]);
  }
  return [...byHost].flatMap(([host, login]) => [`[${CRI}.registry.configs.${toml(host)}.auth]`, ...login]);
}

/**
 * Returns a hosts.toml that names only the mirror, so that a pull without internet fails fast with the mirror's error.
 */
export function hostsFile(url: string): string {
  const api = toml(registryMirror(url).api);
  // containerd 1.7 ignores a file without a `host` table.
  return `server = ${api}\noverride_path = true\n[host.${api}]\noverride_path = true\n`;
}

export function proxyEnvironment(settings: Omit<NodeClusterSettings, 'nodes'>, passwords: Passwords): string[] {
  const { proxy } = settings.mirrors;
  if (!proxy) return [];
  const { protocol, host } = new URL(proxy.url);
  const escape = (text: string): string => encodeURIComponent(text).replaceAll("'", '%27');
  const login = proxy.username ? `${escape(proxy.username)}:${escape(passwords.proxy)}@` : '';
  const clusterRanges = [settings.vip, settings.nodeSubnet, settings.podSubnet, settings.serviceSubnet].flatMap(
    (range) => range?.toString() ?? [],
  );
  const bypass = ['localhost', '127.0.0.1', '.svc', '.cluster.local', ...clusterRanges, ...proxy.noProxy];
  const url = `${protocol}//${login}${host}`;
  return [`http_proxy=${url}`, `https_proxy=${url}`, `no_proxy=${bypass.join(',')}`];
}
