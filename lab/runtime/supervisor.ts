// The lab's services. `lab up` starts this in fresh PID, mount and network namespaces.
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { BRIDGE, GATEWAY, PROXMOX_ADDRESSES, PROXMOX_PORT, RANCHER_PORT, RANCHER_URL } from '../addresses';
import { type HypervisorName, HYPERVISORS } from '../guest/hypervisors';
import { startRegistry } from '../mirror/registry';
import { serveFolder } from '../mirror/server';
import { paths } from '../paths';
import { run } from '../processes';
import { startProxmox } from '../proxmox/server';
import { startRancher } from '../rancher/server';
import { stockState } from '../rancher/state';
import { startDns } from './dns';
import { readSecrets } from './record';

async function createNetwork(): Promise<void> {
  const commands = [
    'link set lo up',
    ...PROXMOX_ADDRESSES.map((address) => `address add ${address}/32 dev lo`),
    // A bridge without its own MAC address takes that of a port, and changes it as guests come and go.
    `link add ${BRIDGE} address 02:00:00:00:00:01 up type bridge mcast_snooping 0`,
    `address add ${GATEWAY}/24 dev ${BRIDGE}`,
  ];
  await run(['ip', '-batch', '-'], { input: commands.join('\n') });
  // The lab has no route out. With forwarding on, the gateway says so at once; otherwise it would drop the packet
  // silently.
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
}

function proxmoxSchema(): string | undefined {
  const folder = process.env.REFERENCE_DATA;
  return folder ? [join(folder, 'pve-api-schema.json')].find(existsSync) : undefined;
}

async function main(hypervisor: HypervisorName): Promise<void> {
  const { proxmoxToken, rancherToken, registryPassword } = readSecrets();
  const tls = { key: readFileSync(paths.serverKey, 'utf8'), cert: readFileSync(paths.serverCertificate, 'utf8') };
  const ca = readFileSync(paths.caFile, 'utf8');

  await createNetwork();
  await startDns(GATEWAY);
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
  });
  await proxmox.allowImport('local');
  const rancher = stockState({ ...tls, ca }, rancherToken);
  rancher.settings['server-url'] = RANCHER_URL;
  await startRancher(rancher, GATEWAY, RANCHER_PORT);
  writeFileSync(paths.listening, '');
}

void main(process.argv[2] as HypervisorName);
