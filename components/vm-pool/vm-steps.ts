import type { Lifecycle } from '../core/lifecycle';
import { type ProxmoxAccess, ProxmoxApi, vmPath } from '../proxmox/api';
import { diskSizeGiB } from '../proxmox/hardware';
import { awaitPower, findOwned, type FoundVm, isRunning, shutDown } from '../proxmox/ownership';
import type { DiskPlan } from './claim';

export interface VmReference {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  readonly claim: string;
  readonly incarnation: string;
}

export async function reach({ access, vmId, claim }: VmReference): Promise<[ProxmoxApi, FoundVm]> {
  const api = new ProxmoxApi(access);
  const vm = await findOwned(api, vmId, claim);
  if (!vm) throw new Error(`VM ${vmId} is gone from Proxmox; run "pulumi up --refresh" to make it anew`);
  return [api, vm];
}

interface DisksInputs extends VmReference {
  readonly disks: readonly DiskPlan[];
}

async function growDisks(inputs: DisksInputs): Promise<object> {
  const [api, vm] = await reach(inputs);
  for (const { slot, datastore, sizeGiB } of inputs.disks) {
    const line = vm.config[slot];
    if (line === undefined) {
      await api.call('PUT', `${vmPath(vm)}/config`, { [slot]: `${datastore}:${sizeGiB},discard=on,iothread=1` });
    } else if (!line.includes(`vm-${vm.vmid}-disk-`)) {
      throw new Error(
        `VM ${vm.vmid} has another's volume on ${slot} (${line}); rebuild the member to add a disk there`,
      );
    } else if (diskSizeGiB(line) < sizeGiB) {
      await api.run('PUT', `${vmPath(vm)}/resize`, { disk: slot, size: `${sizeGiB}G` });
    }
  }
  return {};
}

/** Adds and grows disks. The provider would detach every disk that it doesn't know, such as a CSI volume. */
export const vmDisks: Lifecycle<DisksInputs> = {
  kind: 'VmDisks',
  transient: ['access'],
  create: growDisks,
  update: (_olds, news) => growDisks(news),
};

interface RestartInputs extends VmReference {
  readonly revision: string;
}

export const vmRestart: Lifecycle<RestartInputs> = {
  kind: 'VmRestart',
  transient: ['access'],

  async update(olds, news) {
    // A new clone started with all its settings.
    if (olds.revision === news.revision || olds.incarnation !== news.incarnation) return {};
    await shutDown(...(await reach(news)));
    // A backup may have begun since.
    const [api, vm] = await reach(news);
    await api.run('POST', `${vmPath(vm)}/status/start`).catch(async (error: unknown) => {
      // Proxmox's HA may have been quicker, or this very step of a killed run, whose plugins outlive it.
      if (!(await isRunning(api, vm))) throw error;
    });
    await awaitPower(api, vm, 'running');
    return {};
  },
};
