import { changedInputs } from '../plan';
import { PartialFailure, type Resource } from '../resource';
import { UNKNOWN, type Values } from '../values';
import type { Api } from './api';
import { allocate, finish } from './vm-create';
import { VmHandle } from './vm-handle';
import { VmInputs, type VmState } from './vm-inputs';
import { read } from './vm-read';
import { update } from './vm-update';

const MAC_ADDRESSES = Array.from({ length: 32 }, (_, index) => `networkDevices[${index}].macAddress`);

export function virtualMachine(api: Api): Resource<VmInputs, VmState> {
  const handleOf = async ({ nodeName, vmId }: VmInputs): Promise<VmHandle> => new VmHandle(await api(), nodeName, vmId);

  const resource: Resource<VmInputs, VmState> = {
    inputs: VmInputs,
    computed: [],
    replacesOn: (input) => ['clone', 'vmId', 'nodeName', 'efiDisk'].includes(input),
    // The real plugin deletes first for any VM with an explicit name.
    deletesFirst: true,
    keptIfUnset: ['poolId', 'initialization.interface', ...MAC_ADDRESSES],
    inputsOf: (vm) => ({ ...vm, hostpcis: vm.hostpcis ?? [] }),
    refreshInputs,
    // With the real plugin, an interface that is added to a VM leaves the list known.
    preview: (planned, state) => ({ networkDevices: withMacAddresses(planned, state, state ? '' : UNKNOWN) }),

    async create(inputs) {
      await allocate(await api(), inputs);
      const handle = await handleOf(inputs);
      const planned = { ...inputs, networkDevices: withMacAddresses(inputs, undefined, '') };
      return { id: String(inputs.vmId), state: await settle(handle, planned, () => finish(handle, inputs)) };
    },

    async update(inputs, state) {
      const handle = await handleOf(inputs);
      const planned = { ...inputs, networkDevices: withMacAddresses(inputs, state, '') };
      const changed = changedInputs(resource, inputs, state);
      return settle(handle, planned, () => update(handle, planned, changed, state.poolId));
    },

    read: async (state) => read(await api(), state),

    async delete(state) {
      const handle = await handleOf(state);
      // As in the real plugin, the delete fails here if the VM is gone or has moved.
      await handle.stop();
      // A delete gets the saved state, never the program's present inputs.
      await handle.destroy(state.deleteUnreferencedDisksOnDestroy !== false);
    },
  };
  return resource;
}

/** Does the work and reads the result. After a failure, the state has the planned values and not the real ones. */
async function settle(handle: VmHandle, planned: VmState, work: () => Promise<void>): Promise<VmState> {
  try {
    await work();
    return (await read(handle.client, planned)) ?? planned;
  } catch (error) {
    throw new PartialFailure(error, String(planned.vmId), planned);
  }
}

/** A listed disk that the VM lacks leaves a blank entry. While `disks` is ignored, that fails every later check. */
function refreshInputs(saved: Values, { nodeName, disks }: VmState): Values {
  const listed = saved.disks as Values[] | undefined;
  const exists = (disk: Values): boolean => disks.some(({ interface: slot }) => slot === disk.interface);
  return { ...saved, nodeName, disks: listed?.map((disk) => (exists(disk) ? disk : {})) };
}

/** A device without a fixed address keeps its own through an update. */
function withMacAddresses(
  { networkDevices }: Values,
  state: VmState | undefined,
  otherwise: string,
): VmState['networkDevices'] {
  const devices = networkDevices as VmState['networkDevices'];
  if (!Array.isArray(devices)) return devices;
  return devices.map((nic, index) => ({
    ...nic,
    macAddress: nic.macAddress ?? state?.networkDevices[index]?.macAddress ?? otherwise,
  }));
}
