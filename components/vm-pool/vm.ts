import * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import { digest } from '../core/digest';
import { Step } from '../core/step';
import type { Transform } from '../core/transform';
import type { ClusterNode } from '../node';
import type { ProxmoxTemplate } from '../proxmox-template';
import type { FoundVm } from '../proxmox/ownership';
import type { SshAccess } from '../ssh';
import { memberClaim } from './claim';
import { setUpGuest } from './guest';
import type { Situation } from './live';
import { builtInOf, disksOf, KEPT_BY_VM, restartRevision, vmArgs, type VmPlan } from './vm-args';
import { vmDisks, vmRestart } from './vm-steps';

export interface PoolNode extends ClusterNode {
  /** The name of the VmPool. */
  readonly pool: string;
  readonly vmId: number;
  readonly zone: pulumi.Output<string>;
  readonly vm: proxmoxve.VmLegacy;
}

export interface MemberArgs {
  readonly poolName: string;
  readonly plan: VmPlan;
  readonly situation: Promise<Situation>;
  readonly template: ProxmoxTemplate;
  readonly ssh: SshAccess;
  readonly transform?: Transform<proxmoxve.VmLegacyArgs>;
}

/** Declares one member: its claim, its VM, its disks and the steps inside the guest. */
export function declareMember(args: MemberArgs, parent: pulumi.Resource): PoolNode {
  const { poolName, plan, situation, template, ssh } = args;
  const { member, pool } = plan;
  const { vmId, name, address, generation } = member;
  const { access, survey } = template.proxmox;
  const id = `${poolName}-${member.suffix}`;
  const disks = disksOf(plan);
  const keys = [ssh.publicKey, ...new Set([...ssh.authorizedKeys, ...pool.authorizedKeys])];

  const found = situation.then((known) => known.found);
  const settings = { name, generation, builtIn: builtInOf(plan), disks, keyRotation: ssh.rotation };
  const claim = new Step(memberClaim, id, { ...template.proxmox.claimInputs(vmId, found), ...settings }, { parent });

  const holds: pulumi.Resource[] = [];
  const { vm, revision } = declareVm(id, args, { claim, found, keys, holds }, parent);
  warnOfDrift(
    name,
    vm,
    survey.then((live) => live && (live.vms.get(vmId)?.node ?? null)),
  );
  // Proxmox gives every clone a new MAC address.
  const incarnation = vm.networkDevices.apply((devices) => `${devices?.[0]?.macAddress}`);
  const reference = { access, vmId, claim: claim.id, incarnation };
  const hardware = new Step(vmDisks, id, { ...reference, disks }, { parent });
  const machine = { name, incarnation, connection: ssh.connectionTo(address) };

  return {
    ...setUpGuest(id, { machine, ssh, keys, disks, hardware }, parent),
    id,
    address,
    generation,
    vm,
    vmId,
    pool: poolName,
    role: pool.role,
    zone: vm.nodeName,
    labels: pool.labels,
    taints: pool.taints,
    hold: (step) => void holds.push(step),
    restart: {
      revision,
      declare: (stepName, options) => new Step(vmRestart, stepName, { ...reference, revision }, options),
    },
  };
}

/** In a preview, a VM whose ID is known is in state and is not about to be made. */
function warnOfDrift(name: string, vm: proxmoxve.VmLegacy, liveHost: Promise<string | null | undefined>): void {
  if (!pulumi.runtime.isDryRun()) return;
  pulumi.all([vm.id, vm.nodeName, liveHost]).apply(([, saved, live]) => {
    if (live === undefined || live === saved) return;
    void pulumi.log.warn(`${name} ${live ? `has moved to ${live}` : 'is gone from Proxmox'}; run with --refresh`, vm);
  });
}

interface Wiring {
  readonly claim: pulumi.CustomResource;
  readonly found: Promise<FoundVm | undefined>;
  readonly keys: pulumi.Input<string>[];
  /** Filled in by the cluster, after the VM is declared and before its dependencies are read. */
  readonly holds: readonly pulumi.Resource[];
}

function declareVm(
  id: string,
  { plan, situation, template, transform }: MemberArgs,
  { claim, found, keys, holds }: Wiring,
  parent: pulumi.Resource,
): { vm: proxmoxve.VmLegacy; revision: pulumi.Output<string> } {
  const { proxmox } = template;
  const { member, datastore } = plan;
  const source = situation.then(({ host }) => template.sourceFor(host));
  const owned = proxmox.ownedBy(claim, member.generation, found);

  const waitsFor = async (): Promise<pulumi.Resource[]> => {
    const [survey, { host, exists }, from] = await Promise.all([proxmox.survey, situation, source]);
    const templateVm = from && template.vms.get(from.host);
    const storage = survey?.isShared(host, datastore) ? datastore : `${host}/${datastore}`;
    return [...(templateVm ? [templateVm] : []), ...(exists ? holds : proxmox.queueClone(storage, vm))];
  };

  const args: proxmoxve.VmLegacyArgs = {
    ...vmArgs(plan, keys),
    nodeName: situation.then(({ host }) => host),
    clone: {
      vmId: pulumi.output(source.then((from) => from?.vmId ?? (pulumi.unknown as number))),
      nodeName: pulumi.output(source.then((from) => from?.host ?? (pulumi.unknown as string))),
      datastoreId: datastore,
      full: true,
      // A second try takes "already exists" for success, and adopts that VM.
      retries: 1,
    },
  };
  const options: pulumi.CustomResourceOptions = {
    ...owned.options,
    parent,
    ignoreChanges: [...KEPT_BY_VM],
    replacementTrigger: pulumi.interpolate`${claim.id} ${member.generation} ${digest(builtInOf(plan))}`,
  };
  transform?.(args, options, member.name);
  const vm: proxmoxve.VmLegacy = new proxmoxve.VmLegacy(
    id,
    { ...args, description: owned.describe(args) },
    pulumi.mergeOptions(options, { dependsOn: waitsFor() }),
  );
  return { vm, revision: restartRevision(args) };
}
