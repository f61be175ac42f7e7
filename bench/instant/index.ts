// A site whose machines do no work, so that a run against it takes only the time of Pulumi and the program.
import { readFileSync } from 'node:fs';
import { PROXMOX_ADDRESSES, PROXMOX_PORT } from '../../lab/addresses';
import { paths } from '../../lab/paths';
import { run } from '../../lab/processes';
import type { Boot, Hypervisor } from '../../lab/proxmox/hypervisor';
import { startProxmox } from '../../lab/proxmox/server';
import { readSecrets } from '../../lab/runtime/record';
import { InstantGuest } from './guest';
import { InstantKubernetes } from './kubernetes';

const PORT = PROXMOX_PORT + 1;

/** A VM is an address on the lab's loopback interface, with a server that answers SSH. */
class InstantHypervisor implements Hypervisor {
  private readonly guests = new Map<number, InstantGuest>();

  constructor(private readonly kubernetes: InstantKubernetes) {}

  async start(boot: Boot): Promise<void> {
    const address = /address: ([\d.]+)/.exec(boot.cloudInit?.networkConfig ?? '')?.[1] ?? '';
    await run(['ip', 'address', 'add', `${address}/32`, 'dev', 'lo']);
    const guest = new InstantGuest(address, boot.uuid, this.kubernetes);
    this.guests.set(boot.vmId, guest);
    await guest.listen();
  }

  async stop(vmId: number): Promise<void> {
    const guest = this.guests.get(vmId) as InstantGuest;
    this.guests.delete(vmId);
    guest.close();
    await run(['ip', 'address', 'delete', `${guest.address}/32`, 'dev', 'lo']);
  }

  async stopAll(): Promise<void> {
    for (const vmId of this.guests.keys()) await this.stop(vmId);
  }

  shutdown = (vmId: number): Promise<void> => this.stop(vmId);
  isRunning = (vmId: number): boolean => this.guests.has(vmId);

  // These VMs have no disks.
  attach = (): Promise<void> => Promise.resolve();
  growRootDisk = this.attach;
  copy = this.attach;
  moveDisk = this.attach;
  destroy = this.attach;
}

/** Runs `use` with the endpoint of an empty Proxmox, beside the lab's own. */
export async function withInstantSite<T>(use: (endpoint: string) => Promise<T>): Promise<T> {
  const read = (file: string): string => readFileSync(file, 'utf8');
  const kubernetes = new InstantKubernetes();
  const hypervisor = new InstantHypervisor(kubernetes);
  const proxmox = await startProxmox({
    addresses: PROXMOX_ADDRESSES,
    port: PORT,
    tls: { key: read(paths.serverKey), cert: read(paths.serverCertificate) },
    ca: read(paths.caFile),
    token: readSecrets().proxmoxToken,
    hypervisor,
  });
  try {
    return await use(`https://${PROXMOX_ADDRESSES[0]}:${PORT}`);
  } finally {
    kubernetes.close();
    await hypervisor.stopAll();
    await proxmox.close();
  }
}
