import { RunError } from '@pulumi/pulumi';
import { registryMirror } from '../../../lib/mirrors/registry-url';
import type { Mirrors } from '../../../lib/mirrors/settings';
import type { NodeClusterSettings } from './args';
import { base64, lines } from './documents';
import { internalRanges } from './networks';

export interface Passwords {
  readonly registries: Readonly<Record<string, string>>;
  readonly proxy: string;
}

export const CRI = 'plugins."io.containerd.grpc.v1.cri"';

// TOML writes strings, numbers and booleans as JSON does.
export const toml = (value: unknown): string => JSON.stringify(value);

const serverOf = (registry: string): string =>
  `https://${registry === 'docker.io' ? 'registry-1.docker.io' : registry}`;

interface Login {
  readonly registry: string;
  readonly host: string;
  readonly username: string;
  readonly password: string;
  /** containerd takes one login for each host. If a host's mirrors have different ones, each sends its own as a header. */
  readonly isHeader: boolean;
}

function loginsOf({ registries }: Mirrors, passwords: Passwords): Login[] {
  const all = Object.entries(registries).flatMap(([registry, { url, username }]) => {
    if (!username) return [];
    const password = passwords.registries[registry];
    if (password === undefined) throw new RunError(`registryPasswords has no entry for "${registry}"; add one`);
    return [{ registry, url, host: new URL(url ?? serverOf(registry)).host, username, password }];
  });
  return all.map(({ url, ...login }) => {
    const hasRival = all.some(
      ({ host, username, password }) =>
        host === login.host && (username !== login.username || password !== login.password),
    );
    return { ...login, isHeader: url !== undefined && hasRival };
  });
}

/** Returns the lines of config.toml that hold each host's login. */
export function logins(mirrors: Mirrors, passwords: Passwords): string[] {
  const forHosts = loginsOf(mirrors, passwords).filter(({ isHeader }) => !isHeader);
  return [...new Map(forHosts.map((login) => [login.host, login])).values()].flatMap(({ host, username, password }) => [
    `[${CRI}.registry.configs.${toml(host)}.auth]`,
    `username = ${toml(username)}`,
    `password = ${toml(password)}`,
  ]);
}

/** Returns the hosts.toml of each registry that has a mirror. Such a file may hold a password. */
export function hostsFiles(mirrors: Mirrors, passwords: Passwords): Record<string, string> {
  const headers = loginsOf(mirrors, passwords).filter(({ isHeader }) => isHeader);
  return Object.fromEntries(
    Object.entries(mirrors.registries).flatMap(([name, { url }]) => {
      const login = headers.find(({ registry }) => registry === name);
      return url ? [[name, hostsFile(url, login)]] : [];
    }),
  );
}

/** The file names only the mirror, so that a pull without internet fails fast with the mirror's error. */
function hostsFile(url: string, login?: Login): string {
  const api = toml(registryMirror(url).api);
  const authorization = login && `Basic ${base64(`${login.username}:${login.password}`)}`;
  const options = [
    'override_path = true',
    ...(authorization ? [`header = { Authorization = ${toml(authorization)} }`] : []),
  ];
  // containerd 1.7 ignores a file without a `host` table.
  return lines(`server = ${api}`, ...options, `[host.${api}]`, ...options);
}

/**
 * Returns a part of a node's revision. It is empty unless a mirror has its login in a header, or its API outside `/v2`.
 * Nodes that were configured without support for these can't pull from that mirror, and roll once to get the files.
 */
export function mirrorsRevision(mirrors: Mirrors, passwords: Passwords): object {
  const hasOwnPath = Object.values(mirrors.registries).some(
    ({ url }) => url && !/^\/v2(\/|$)/.test(new URL(registryMirror(url).api).pathname),
  );
  return hasOwnPath || loginsOf(mirrors, passwords).some(({ isHeader }) => isHeader) ? { hostsFiles: 2 } : {};
}

/**
 * The other nodes' subnets are in the exceptions but not in a node's revision. So a new pool rolls nobody, and a running
 * containerd, which pulls nothing from that pool, learns of it in its next roll.
 */
export function proxyEnvironment(settings: NodeClusterSettings, passwords: Passwords): string[] {
  const { proxy } = settings.mirrors;
  if (!proxy) return [];
  const { protocol, host } = new URL(proxy.url);
  const escape = (text: string): string => encodeURIComponent(text).replaceAll("'", '%27');
  const login = proxy.username ? `${escape(proxy.username)}:${escape(passwords.proxy)}@` : '';
  const clusterRanges = [settings.vip, settings.nodeSubnet, settings.podSubnet, settings.serviceSubnet].flatMap(
    (range) => range?.toString() ?? [],
  );
  const own = [...clusterRanges, ...internalRanges(settings)];
  const bypass = ['localhost', '127.0.0.1', '.svc', '.cluster.local', ...own, ...proxy.noProxy];
  const url = `${protocol}//${login}${host}`;
  return [`http_proxy=${url}`, `https_proxy=${url}`, `no_proxy=${bypass.join(',')}`];
}
