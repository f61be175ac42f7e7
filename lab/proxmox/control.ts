import type { z } from 'zod';
import { messageOf } from '../../lib/retry';
import type { Grants } from './access';
import { ProxmoxClient } from './client';
import type { ForeignDisk, Inventory, LooseVolume, StorageSettings, StrangersVm } from './routes/lab';
import type { Fault, LoggedRequest } from './traffic';

export type { Inventory, LoggedRequest };

/**
 * Sends one request and returns its `data`. A `ProxmoxClient` is one transport, and running this file under `lab exec`
 * is another.
 */
export interface Transport {
  request<T>(method: string, path: string, body?: object): Promise<T>;
}

/** Lets tests inspect the lab's Proxmox, and change it outside Pulumi as an admin or a failure would. */
export class ProxmoxControl {
  constructor(private readonly transport: Transport) {}

  inventory(): Promise<Inventory> {
    return this.transport.request('GET', '/lab/inventory');
  }

  requests(): Promise<LoggedRequest[]> {
    return this.transport.request('GET', '/lab/requests');
  }

  clearRequests(): Promise<void> {
    return this.transport.request('DELETE', '/lab/requests');
  }

  /** Makes the next matching requests fail without taking effect. */
  failNext(fault: z.input<typeof Fault>): Promise<void> {
    return this.transport.request('POST', '/lab/faults', fault);
  }

  clearFaults(): Promise<void> {
    return this.transport.request('DELETE', '/lab/faults');
  }

  /** Replaces all of the token's privileges; it starts with `LEAST_PRIVILEGE`. */
  setPrivileges(grants: Grants): Promise<void> {
    return this.transport.request('PUT', '/lab/privileges', grants);
  }

  /** Changes only the version that the API reports, and no behaviour. */
  setVersion(version: string): Promise<void> {
    return this.transport.request('PUT', `/lab/version/${version}`);
  }

  /** Sets a PCI mapping, with one device for each entry of `hosts`. */
  mapDevices(id: string, hosts: readonly string[]): Promise<void> {
    return this.transport.request('PUT', `/lab/mappings/${id}`, { hosts: hosts.join() });
  }

  /** Adds a storage, or changes which hosts have it. The token gets no privileges on it. */
  setStorage(id: string, settings: z.input<typeof StorageSettings>): Promise<void> {
    return this.transport.request('PUT', `/lab/storages/${id}`, settings);
  }

  /** Replaces a host's bridges. Each is plugged into the named switch, and the switch `vmbr0` has the gateway. */
  setBridges(host: string, bridges: Record<string, string>): Promise<void> {
    return this.transport.request('PUT', `/lab/hosts/${host}/bridges`, bridges);
  }

  /** Undoes `setStorage` and `setBridges`. It fails while an added storage has volumes. */
  resetHosts(): Promise<void> {
    return this.transport.request('POST', '/lab/reset-hosts');
  }

  /** Sets the addresses of a name in the lab's DNS. An empty list removes the name. */
  setDnsRecords(name: string, addresses: readonly string[]): Promise<void> {
    return this.transport.request('PUT', `/lab/dns/${name}`, { addresses });
  }

  allowImport(storage: string): Promise<void> {
    return this.transport.request('POST', `/lab/storages/${storage}/allow-import`);
  }

  /** Makes every host report the storage as inactive. */
  unmount(storage: string): Promise<void> {
    return this.transport.request('POST', `/lab/storages/${storage}/unmount`);
  }

  mount(storage: string): Promise<void> {
    return this.transport.request('POST', `/lab/storages/${storage}/mount`);
  }

  /** Makes a volume that has a VMID in its name and is attached to no VM, and returns its ID. */
  createVolume(volume: z.input<typeof LooseVolume>): Promise<string> {
    return this.transport.request('POST', '/lab/volumes', volume);
  }

  /** Writes settings straight into a VM's configuration, as a task does with its `lock`. Null removes one. */
  editConfig(vmid: number, settings: Record<string, string | null>): Promise<void> {
    return this.transport.request('PUT', `/lab/vms/${vmid}/config`, settings);
  }

  /** Makes HA move each VM to `host` before starting it. */
  rebalanceOnStart(host: string): Promise<void> {
    return this.transport.request('PUT', '/lab/ha/rebalance', { host });
  }

  createVm(vm: z.input<typeof StrangersVm>): Promise<void> {
    return this.transport.request('POST', '/lab/vms', vm);
  }

  migrate(vmid: number, target: string): Promise<void> {
    return this.transport.request('POST', `/lab/vms/${vmid}/migrate`, { target });
  }

  /** Attaches a volume that the VM doesn't own, as a CSI driver does, and returns its ID. */
  attachDisk(vmid: number, disk: z.input<typeof ForeignDisk>): Promise<string> {
    return this.transport.request('POST', `/lab/vms/${vmid}/disks`, disk);
  }

  powerOffHost(host: string): Promise<void> {
    return this.transport.request('POST', `/lab/hosts/${host}/off`);
  }

  /** Hangs a host: it stays listed as online, and each request for it ends with status 596. */
  hangHost(host: string): Promise<void> {
    return this.transport.request('POST', `/lab/hosts/${host}/hang`);
  }

  /** Silences a host: it answers, but is listed as `unknown`, and its VMs are listed without names. */
  silenceHost(host: string): Promise<void> {
    return this.transport.request('POST', `/lab/hosts/${host}/silence`);
  }

  /** Powers a host on, or ends its hang or silence, and starts its VMs that have `onboot` set. */
  powerOnHost(host: string): Promise<void> {
    return this.transport.request('POST', `/lab/hosts/${host}/on`);
  }

  /** Removes a host together with its VMs and volumes. */
  removeHost(host: string): Promise<void> {
    return this.transport.request('DELETE', `/lab/hosts/${host}`);
  }

  /** Brings a removed host back, empty. */
  addHost(host: string): Promise<void> {
    return this.transport.request('POST', `/lab/hosts/${host}`);
  }
}

/** Prints the reply's `data` as JSON, once the task that the request started, if any, has succeeded. */
async function main([method, path, json]: string[]): Promise<void> {
  const { PROXMOX_VE_ENDPOINT: endpoint = 'https://192.168.10.11:8006', PROXMOX_VE_API_TOKEN: token } = process.env;
  if (!method || !path) throw new Error('usage: control.ts METHOD PATH [JSON]');
  if (!token) throw new Error('PROXMOX_VE_API_TOKEN is not set; run this through `lab exec`');
  const client = new ProxmoxClient({ endpoint, token });
  try {
    const data = await client.request(method, path, json ? (JSON.parse(json) as object) : undefined);
    if (typeof data === 'string' && data.startsWith('UPID:')) await client.awaitTask(data);
    console.log(JSON.stringify(data));
  } finally {
    await client.close();
  }
}

if (require.main === module) {
  main(process.argv.slice(2)).catch((error) => {
    console.error(messageOf(error));
    process.exitCode = 1;
  });
}
