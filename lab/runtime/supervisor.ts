// The lab's services. `lab up` starts this in fresh PID, mount and network namespaces.
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { GATEWAY, PROXMOX_ADDRESSES, PROXMOX_PORT, RANCHER_PORT, RANCHER_URL } from '../addresses';
import { type HypervisorName, HYPERVISORS } from '../guest/hypervisors';
import { startRegistry } from '../mirror/registry';
import { serveFolder } from '../mirror/server';
import { paths } from '../paths';
import { startProxmox } from '../proxmox/server';
import { startRancher } from '../rancher/server';
import { stockState } from '../rancher/state';
import { Dns } from './dns';
import { createNetwork, nameServers } from './network';
import { readSecrets } from './record';

function proxmoxSchema(): string | undefined {
  const folder = process.env.REFERENCE_DATA;
  return folder ? [join(folder, 'pve-api-schema.json')].find(existsSync) : undefined;
}

async function main(hypervisor: HypervisorName): Promise<void> {
  const { proxmoxToken, rancherToken, registryPassword } = readSecrets();
  const tls = { key: readFileSync(paths.serverKey, 'utf8'), cert: readFileSync(paths.serverCertificate, 'utf8') };
  const ca = readFileSync(paths.caFile, 'utf8');

  await createNetwork();
  const dns = new Dns();
  for (const address of nameServers()) await dns.listen(address);
  await once(createServer(tls, serveFolder(paths.mirror)).listen(443, GATEWAY), 'listening');
  await startRegistry(registryPassword);
  const proxmox = await startProxmox({
    addresses: [...PROXMOX_ADDRESSES],
    port: PROXMOX_PORT,
    tls,
    ca,
    token: proxmoxToken,
    hypervisor: HYPERVISORS[hypervisor].create(),
    schemaFile: proxmoxSchema(),
    controls: dns.controls,
  });
  await proxmox.allowImport('local');
  const rancher = stockState({ ...tls, ca }, rancherToken);
  rancher.settings['server-url'] = RANCHER_URL;
  await startRancher(rancher, GATEWAY, RANCHER_PORT);
  writeFileSync(paths.listening, '');
}

void main(process.argv[2] as HypervisorName);
