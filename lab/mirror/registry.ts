import { mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import { stringify } from 'yaml';
import { REGISTRY, REGISTRY_USER } from '../addresses';
import { paths } from '../paths';
import { run } from '../processes';
import { waitUntil } from '../wait';
import { startPublicRegistry } from './public-registry';

export const registryDir: string = join(paths.stateDir, 'registry');

/** Starts the registry, and leaves a Docker config in its folder that lets crane log in. */
export async function startRegistry(password: string): Promise<void> {
  const file = (name: string): string => join(registryDir, name);
  const config = {
    version: '0.1',
    log: { level: 'error', accesslog: { disabled: true } },
    storage: { filesystem: { rootdirectory: file('storage') } },
    http: { addr: REGISTRY, tls: { certificate: paths.serverCertificate, key: paths.serverKey } },
    auth: { htpasswd: { realm: 'lab', path: file('htpasswd') } },
  };
  mkdirSync(registryDir);
  writeFileSync(file('config.yml'), stringify(config));
  writeFileSync(file('config.json'), JSON.stringify({ auths: { [REGISTRY]: { username: REGISTRY_USER, password } } }));
  await run(['htpasswd', '-c', '-i', '-B', file('htpasswd'), REGISTRY_USER], { input: password });

  // If the registry dies, the unhandled rejection ends the lab.
  const log = openSync(file('registry.log'), 'a');
  void execa('docker-registry', ['serve', file('config.yml')], { stdio: ['ignore', log, log] }).then();
  const listeners = (): Promise<string> => run(['ss', '--no-header', '--listening', '--tcp', 'src', REGISTRY]);
  await waitUntil('the registry listens', 30, async () => (await listeners()) !== '');
  await startPublicRegistry(password);
}
