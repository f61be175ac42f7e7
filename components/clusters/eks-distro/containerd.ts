import { CRI, hostsFile, logins, type Passwords, proxyEnvironment, toml } from '../shared/containerd';
import type { Files } from '../shared/documents';
import type { Settings } from './args';

const MIRRORS_FOLDER = '/etc/containerd/mirrors.d';

export function containerdFiles(settings: Settings, pauseImage: string, passwords: Passwords): Files {
  const hosts = Object.entries(settings.mirrors.registries).flatMap(([name, { url }]): [string, string][] =>
    url ? [[`${MIRRORS_FOLDER}/${name}/hosts.toml`, hostsFile(url)]] : [],
  );
  const proxy = proxyEnvironment(settings, passwords).map((line) => `${line}\n`);
  return {
    '/etc/containerd/config.toml': config(settings, pauseImage, passwords),
    '/etc/containerd/proxy.env': proxy.join(''),
    ...Object.fromEntries(hosts),
  };
}

/** Version 2, which containerd 1.7 and 2.x both read. */
function config({ containerd, mirrors }: Settings, pauseImage: string, passwords: Passwords): string {
  return [
    'version = 2',
    `[${CRI}]`,
    ...Object.entries({ ...containerd.cri, sandbox_image: pauseImage }).map(
      ([key, value]) => `${key} = ${toml(value)}`,
    ),
    `[${CRI}.cni]`,
    'bin_dir = "/opt/cni/bin"',
    `[${CRI}.containerd.runtimes.runc]`,
    'runtime_type = "io.containerd.runc.v2"',
    `[${CRI}.containerd.runtimes.runc.options]`,
    'SystemdCgroup = true',
    `[${CRI}.registry]`,
    `config_path = ${toml(MIRRORS_FOLDER)}`,
    ...logins(mirrors, passwords),
    '',
  ].join('\n');
}
