import { StepInputs, willRestartVm } from '../../../lib/contracts/steps';
import { type ProxmoxAccess, ProxmoxApi, vmPath } from '../../../lib/proxmox/api';
import { diskSizeGiB } from '../../../lib/proxmox/hardware';
import { verifiedHostKey } from '../../../lib/proxmox/host-key';
import { awaitPower, findOwned, type FoundVm, isRunning, shutDown } from '../../../lib/proxmox/ownership';
import type { HostSettings } from '../../../lib/proxmox/settings';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { messageOf } from '../../../lib/retry';
import type { SshLogin } from '../../../lib/ssh/connection';
import { releaseDisks, slotsAwaitingDisks } from './disk-holder';
import type { BuiltIn } from './reservation';

export interface VmReference {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  /** The ID of the VMID's reservation, which the VM's notes repeat as proof that this stack owns the VM. */
  readonly claim: string;
  readonly incarnation: string;
}

export async function requireVm({
  access,
  vmId,
  claim,
}: Omit<VmReference, 'incarnation'>): Promise<[ProxmoxApi, FoundVm]> {
  const api = new ProxmoxApi(access);
  const vm = await findOwned(api, vmId, claim);
  if (!vm) throw new Error(`VM ${vmId} is gone from Proxmox; run "pulumi up --refresh" to create it again`);
  return [api, vm];
}

export type DisksInputs = StepInputs['VmDisks'] &
  VmReference & {
    /** This step runs after the clone, so its saved `builtIn` and `links` are what the VM was really created with. */
    readonly builtIn: BuiltIn;
    readonly links?: readonly string[];
    /** What the VM has from a host's settings. It keeps these values when it moves, or when those settings change. */
    readonly fromHost?: HostSettings;
    /** The digest of the settings that apply only after a restart. */
    readonly restartRevision: string;
  };

export async function growDisks(inputs: VmReference & StepInputs['VmDisks']): Promise<object> {
  const [api, vm] = await requireVm(inputs);
  const awaited = await slotsAwaitingDisks(api, inputs);
  for (const { slot, datastore, sizeGiB } of inputs.disks.filter((disk) => !awaited.includes(disk.slot))) {
    const line = vm.config[slot];
    if (line === undefined) {
      await api.call('PUT', `${vmPath(vm)}/config`, { [slot]: `${datastore}:${sizeGiB},discard=on,iothread=1` });
    } else if (!line.includes(`vm-${vm.vmid}-disk-`)) {
      throw new Error(
        `VM ${vm.vmid} has a volume that belongs to something else on ${slot} (${line}); rebuild the member to add a disk there`,
      );
    } else if (diskSizeGiB(line) < sizeGiB) {
      await api.run('PUT', `${vmPath(vm)}/resize`, { disk: slot, size: `${sizeGiB}G` });
    }
  }
  return {};
}

/**
 * Adds and grows disks through Proxmox's API. The provider would detach any disk that it doesn't know, such as a CSI
 * volume.
 */
export const vmDisks: Lifecycle<DisksInputs> = {
  kind: 'VmDisks',
  notStored: ['access', 'diskPlan'],
  // Pulumi then deletes this step just before the old VM, which is the moment to save the data disks.
  replaces: (olds, news) => olds.disks.length > 1 && olds.incarnation !== news.incarnation,
  create: growDisks,
  async update(olds, news) {
    await growDisks(news);
    // A failed restart leaves the VM stopped. The run that undoes or corrects the edit needs it running, so start it.
    if (olds.restartRevision && olds.restartRevision !== news.restartRevision) await start(news);
    return {};
  },
  delete: releaseDisks,
};

export async function start(reference: VmReference): Promise<void> {
  const [api, vm] = await requireVm(reference);
  if (await isRunning(api, vm)) return;
  await api.run('POST', `${vmPath(vm)}/status/start`).catch(async (error: unknown) => {
    // Something else may have started the VM first: Proxmox's HA, or this same step in a killed run's leftover plugin.
    if (await isRunning(api, vm)) return;
    throw new Error(
      `${messageOf(error)}. VM ${vm.vmid} is stopped; undo or correct the edit, and \`up\` starts it again`,
    );
  });
  await awaitPower(api, vm, 'running');
}

interface HostKeyInputs extends VmReference {
  readonly name: string;
  readonly login: SshLogin;
  /** True if the state already holds the first contact with this clone, which has pinned its host key. */
  readonly isPinned: boolean;
}

async function verify(news: HostKeyInputs): Promise<{ result: string }> {
  if (news.isPinned) return { result: '' };
  const [, vm] = await requireVm(news);
  return { result: await verifiedHostKey(news.name, news.login, vm.config) };
}

/** Verifies a new VM's SSH host key. The result is the key that the first contact must see. */
export const hostKeyCheck: Lifecycle<HostKeyInputs, { result: string }> = {
  kind: 'HostKey',
  notStored: ['access', 'name', 'login', 'isPinned'],
  create: verify,
  update: (olds, news) =>
    olds.incarnation === news.incarnation ? Promise.resolve({ result: olds.result }) : verify(news),
};

type RestartInputs = StepInputs['VmRestart'] & VmReference;

export const vmRestart: Lifecycle<RestartInputs> = {
  kind: 'VmRestart',
  notStored: ['access'],

  async update(olds, news) {
    if (!willRestartVm(olds, news)) return {};
    await shutDown(...(await requireVm(news)));
    await start(news);
    return {};
  },
};
