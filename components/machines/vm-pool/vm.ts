import * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import type { ClusterNode } from '../../../lib/contracts/node';
import { dataGuard } from '../../../lib/data-loss/guard';
import { digest } from '../../../lib/digest';
import { SCSI_CLOUD_INIT_SLOT } from '../../../lib/proxmox/hardware';
import { savedStack } from '../../../lib/pulumi/outputs';
import { type InputsOf, Step } from '../../../lib/pulumi/step';
import type { Transform } from '../../../lib/pulumi/transform';
import { alsoIgnoring } from '../../../lib/pulumi/unofficial/late-options';
import { unknown } from '../../../lib/pulumi/unofficial/sdk';
import type { ProxmoxInventory } from '../connection/inventory';
import type { Relocation } from '../maintenance';
import { ipv6AddressOf } from '../network';
import type { SshAccess } from '../ssh-access';
import { nodeKeys } from '../ssh-access/public-key';
import type { ProxmoxTemplate } from '../template';
import { cloneDatastoreOf } from '../template/datastores';
import { linksOf, linkText } from './devices';
import { diskPlanOf } from './disk-plan';
import { setUpGuest } from './guest';
import { bridgeInUse, type PlacedVm } from './host-settings';
import { incarnationOf } from './incarnation';
import { declareKeptDisks } from './kept-disks';
import { consentToParkedLosses, guardMember } from './losses';
import type { Member, VmPlacement } from './members';
import { actualVmOf } from './actual-vm';
import { poolVmReservation } from './reservation';
import {
  builtInOf,
  cloudInitSlot,
  disksOf,
  GUEST_AGENT,
  CLONE_ONLY_ARGS,
  ignoredBootOrder,
  restartRevision,
  vmArgs,
  type VmSpec,
} from './vm-args';
import { vmDisks, type VmReference, vmRestart } from './vm-steps';

export interface PoolNode extends ClusterNode {
  /** The name of the VmPool that the node belongs to. */
  readonly pool: string;
  readonly vmId: number;
  readonly zone: pulumi.Output<string>;
  readonly vm: proxmoxve.VmLegacy;
  /** @internal */
  readonly reference: InputsOf<VmReference>;
  /** @internal */
  readonly disksAttached?: pulumi.Resource;
  /** @internal */
  readonly datastores: Promise<readonly string[]>;
  /** @internal */
  readonly hasPoolBridge: boolean;
  /** @internal */
  readonly bridge: string;
  /** @internal */
  readonly hasDevices: boolean;
}

export interface MemberArgs {
  readonly poolName: string;
  readonly spec: VmSpec;
  readonly placement: Promise<VmPlacement>;
  readonly placed: Promise<PlacedVm>;
  readonly relocation: Relocation;
  readonly template: ProxmoxTemplate;
  readonly ssh: SshAccess;
  readonly transform?: Transform<proxmoxve.VmLegacyArgs>;
  readonly requireFreeVip: ClusterNode['requireFreeVip'];
}

/** Declares one member of a pool: its VMID's reservation, its VM, its disks and the steps inside the guest. */
export function declareMember(args: MemberArgs, parent: pulumi.Resource): PoolNode {
  const { poolName, spec, placed, template, ssh, relocation } = args;
  const { away } = relocation;
  const { member, pool, network } = spec;
  const { vmId, name, address, generation } = member;
  const { proxmox } = template;
  const id = `${poolName}-${member.suffix}`;
  const disks = placed.then(disksOf);
  const { installed, forCloudInit } = nodeKeys([...ssh.authorizedKeys, ...pool.authorizedKeys]);

  const links = pool.interfaces.length > 0 ? linksOf(pool, member).map(linkText) : undefined;
  const builtIn = placed.then(builtInOf);
  const actual = proxmox.inventory.then(async (inventory) => ({
    ...actualVmOf(id, await savedStack(), await inventory?.inspect(vmId), ssh.rotation),
    datastore: (await placed).current?.datastore,
  }));
  const diskPlan = placed.then(async (known) => diskPlanOf(id, known, await savedStack(), await proxmox.inventory));
  const settings = { name, generation, builtIn, disks, links, keyRotation: ssh.rotation, reached: actual, diskPlan };
  const reservation = new Step(
    poolVmReservation,
    id,
    { ...proxmox.reservationInputs(vmId), ...settings },
    { parent, dependsOn: proxmox.preflightPassed() },
  );

  const holds = new RebuildHolds(name);
  const moves = relocation.declare(reservation, () => revision, parent);
  const { vm, revision } = declareVm(
    id,
    args,
    { reservation, keys: [ssh.publicKey, ...forCloudInit], links, holds, prepared: moves.prepared },
    parent,
  );
  warnOfDrift(member, vm, proxmox.inventory, relocation.frozenAt);
  const incarnation = relocation.incarnationOr(incarnationOf(id, member, vm, proxmox), vm);
  const fromHost = placed.then((known) => known.fromHost);
  const reference = { access: proxmox.access, vmId, claim: reservation.id, incarnation };
  const hardware = new Step(
    vmDisks,
    id,
    { ...reference, disks, builtIn, links, fromHost, restartRevision: revision, diskPlan },
    { parent, away, deleteBeforeReplace: true, dependsOn: consentToParkedLosses(diskPlan) },
  );
  const keptInputs = { ...reference, disks, parkedBy: hardware.id };
  const kept = pool.dataDisks.length > 0 ? declareKeptDisks(id, keptInputs, diskPlan, { parent, away }) : undefined;
  const ipv6Address = ipv6AddressOf(network, member);
  const machine = { name, incarnation, connection: ssh.connectionTo(address), away };

  return {
    ...setUpGuest(
      id,
      {
        machine,
        ipv6Address,
        ssh,
        keys: [ssh.publicKey, ...installed],
        disks: disksOf(spec),
        hardware,
        kept,
        reference,
      },
      parent,
    ),
    id,
    address,
    subnet: network.subnet.toString(),
    ipv6Address,
    ipv6Subnet: network.ipv6?.subnet.toString(),
    generation,
    vm,
    deletedWith: vm,
    vmId,
    reference,
    datastores: disks.then((list) => list.map(({ datastore }) => datastore)),
    bridge: network.bridge,
    hasPoolBridge: spec.hasPoolBridge ?? false,
    hasDevices: member.pciDevices.length > 0,
    pool: poolName,
    role: pool.role,
    zone: vm.nodeName,
    providerId: (region) => `proxmox://${region}/${vmId}`,
    labels: pool.labels,
    taints: pool.taints,
    kubelet: pool.kubelet,
    patch: pool.patch,
    isNew: args.placement.then(({ needs }) => needs === 'clone').catch(() => false),
    isRebuilt: guardMember(id, member, proxmox.inventory, diskPlan),
    keptMounts: diskPlan.then((known) => known?.mounts),
    disksAttached: kept,
    requireFreeVip: args.requireFreeVip,
    relocation: moves.relocation,
    hold: (step) => holds.add(step),
    restart: {
      revision,
      declare: (stepName, options) => new Step(vmRestart, stepName, { ...reference, revision }, { ...options, away }),
    },
  };
}

/**
 * The steps that a VM's rebuild waits for. The cluster adds them with `ClusterNode.hold`, after the VM is declared but
 * before Pulumi resolves the VM's dependencies.
 */
class RebuildHolds {
  private readonly steps: pulumi.Resource[] = [];
  private isRead = false;

  constructor(private readonly node: string) {}

  add(step: pulumi.Resource): void {
    if (this.isRead) {
      throw new pulumi.RunError(
        `${this.node} was given to its cluster too late to wait for its turn, so a rebuild could stop all nodes at ` +
          'once. Construct the cluster together with its pools, with no `await` in between',
      );
    }
    this.steps.push(step);
  }

  read(): readonly pulumi.Resource[] {
    this.isRead = true;
    return this.steps;
  }
}

/** Warns in a preview if a VM has moved or is gone. The `apply` runs only for a saved VM, as only its ID is known. */
function warnOfDrift(
  { name, vmId }: Member,
  vm: proxmoxve.VmLegacy,
  inventory: Promise<ProxmoxInventory | undefined>,
  destination: Promise<string | undefined>,
): void {
  if (!pulumi.runtime.isDryRun()) return;
  pulumi.all([vm.id, vm.nodeName]).apply(async ([, saved]) => {
    const vms = (await inventory)?.vms;
    const host = vms?.get(vmId)?.node;
    if (!vms || host === saved || (await destination)) return;
    await pulumi.log.warn(`${name} ${host ? `has moved to ${host}` : 'is gone from Proxmox'}; run with --refresh`, vm);
  });
}

interface Wiring {
  readonly reservation: pulumi.CustomResource;
  readonly keys: pulumi.Input<string>[];
  readonly links?: readonly string[];
  readonly holds: RebuildHolds;
  /** The step that starts a VM which was shut down for maintenance, if there is one. */
  readonly prepared: Promise<pulumi.Resource[]>;
}

function declareVm(
  id: string,
  { spec, placement, placed, template, transform, relocation }: MemberArgs,
  { reservation, keys, links, holds, prepared }: Wiring,
  parent: pulumi.Resource,
): { vm: proxmoxve.VmLegacy; revision: pulumi.Output<string> } {
  const { proxmox } = template;
  const { member } = spec;
  const datastore = placed.then((known) => known.datastore);
  const source = placement.then(({ host }) => template.sourceFor(host));
  const hardware = source.then((from) => from && template.hardwareOf(from));
  // The provider would power an existing VM off to move its cloud-init drive. `ignoreChanges` can't prevent that, as the
  // engine carries an ignored nested value over to a rebuild.
  const cloudInit = Promise.all([proxmox.inventory, placement, hardware]).then(
    async ([inventory, { needs }, known]) => {
      if (inventory && needs !== 'nothing') return cloudInitSlot(spec, known);
      const drive = (await inventory?.inspect(member.vmId))?.config[SCSI_CLOUD_INIT_SLOT];
      return drive?.includes('cloudinit') ? SCSI_CLOUD_INIT_SLOT : undefined;
    },
  );
  const owned = proxmox.ownedBy(reservation, member.generation);

  const cloneDatastore = Promise.all([proxmox.inventory, placement, datastore, source, hardware]).then(
    ([inventory, { host }, target, from, known]) => {
      const origin = from && known?.datastore && { host: from.host, datastore: known.datastore };
      return (origin && inventory && cloneDatastoreOf(origin, { host, datastore: target }, inventory)) || target;
    },
  );

  const dependencies = async (): Promise<pulumi.Resource[]> => {
    const [inventory, { host, needs }, from] = await Promise.all([
      proxmox.inventory,
      placement,
      source,
      proxmox.preflightPassed(),
    ]);
    const heldBy = holds.read();
    if (needs !== 'nothing') await dataGuard().passed();
    const templateVm = from && template.makerOf(from);
    const datastores = [...new Set([await cloneDatastore, await datastore])];
    const storages = datastores.map((name) => (inventory?.isShared(host, name) ? name : `${host}/${name}`));
    const before = [...(templateVm ? [templateVm] : []), ...(await prepared)];
    if (needs === 'clone') return [...before, ...storages.flatMap((storage) => proxmox.clones.join(storage, vm))];
    const queues = needs === 'rebuild' ? storages.map((storage) => proxmox.clones.end(storage)) : [];
    return [...before, ...heldBy, ...(await Promise.all(queues)).flat()];
  };

  const args: proxmoxve.VmLegacyArgs = {
    ...vmArgs(spec, keys, {
      datastore,
      bridge: placed.then(bridgeInUse),
      cloudInitDatastore: placed.then((known) => known.current?.cloudInitDatastore ?? known.datastore),
      cloudInitSlot: cloudInit,
    }),
    nodeName: placement.then(({ host }) => host),
    clone: {
      vmId: pulumi.output(source.then((from) => from?.vmId ?? unknown<number>())),
      nodeName: pulumi.output(source.then((from) => from?.host ?? unknown<string>())),
      datastoreId: cloneDatastore,
      full: true,
      // On a second attempt, the provider would treat "already exists" as success, and adopt somebody else's VM.
      retries: 1,
    },
  };
  const options: pulumi.CustomResourceOptions = {
    ...owned.options,
    parent,
    ignoreChanges: [...CLONE_ONLY_ARGS],
    replacementTrigger: pulumi.interpolate`${reservation.id} ${member.generation} ${placed.then(builtInOf).then(digest)}`,
  };
  transform?.(args, options, member.name);
  // Only new clones get the guest agent's device, as only they get its package. So enabling it restarts no VM.
  const agent = template.hasGuestAgent && { agent: GUEST_AGENT };
  // The promise is inside an array. Pulumi would turn a bare one into an Output, and walk through the whole pool.
  const allOptions = pulumi.mergeOptions(options, {
    dependsOn: [dependencies() as Promise<never>],
    ignoreChanges: [...ignoredBootOrder(args), ...(agent ? ['agent'] : [])],
  });
  const vm: proxmoxve.VmLegacy = new proxmoxve.VmLegacy(
    id,
    { ...args, ...agent, description: owned.describe(args) },
    alsoIgnoring(
      proxmox.handOver.options(allOptions, relocation.frozenAt),
      placed.then(({ changedByMove = [] }) => changedByMove),
    ),
  );
  return { vm, revision: restartRevision(args, links) };
}
