import type { VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { type ConsentArgs, dataGuard } from '../../../lib/data-loss/guard';
import { valueIfKnown } from '../../../lib/pulumi/unofficial/sdk';
import type { Transform } from '../../../lib/pulumi/transform';
import { dnsLabel } from '../../../lib/schema/fields';
import { type Problem, under } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import { resolveLogin } from '../../../lib/ssh/connection';
import type { ProxmoxInventory } from '../connection/inventory';
import { networkOf } from '../network';
import { networkSchema, poolNetworkSchema } from '../network/settings';
import type { SshAccess } from '../ssh-access';
import type { ProxmoxTemplate } from '../template';
import { type NewAddress, newAddresses, takenAddresses } from './addresses';
import { removedDiskLosses } from './losses';
import { membersOf } from './members';
import { checkPool, rebuildProblems, spaceProblems, type VmPlacement } from './preflight';
import { gatewayRule, ownCollisions, type PoolContext, poolProblems } from './rules';
import { poolSchema } from './settings';
import { declareMember, type PoolNode } from './vm';

const argsSchema = poolSchema.extend({
  /** The site's network. A host's own bridge overrides its `bridge`. */
  network: networkSchema,
  /** What differs from `network` for this pool. In a stack file, this is the pool's `network`. */
  ownNetwork: poolNetworkSchema.optional(),
  /** Members are named `<namePrefix>-01`, `-02` and so on. The prefix defaults to the pool's name. */
  namePrefix: dnsLabel,
});

type Settings = z.output<typeof argsSchema>;

export interface VmPoolArgs extends Omit<z.input<typeof argsSchema>, 'namePrefix'>, ConsentArgs {
  readonly namePrefix?: string;
  readonly template: ProxmoxTemplate;
  readonly ssh: SshAccess;
  /** `vm` can change the arguments of each VM. Its third argument is the member's name. */
  readonly transform?: { readonly vm?: Transform<VmLegacyArgs> };
}

/**
 * A pool of VMs, called its members. They are full clones of a template, spread over the hosts, with stable names,
 * addresses and VMIDs.
 */
export class VmPool extends pulumi.ComponentResource {
  readonly nodes: readonly PoolNode[];

  constructor(name: string, args: VmPoolArgs, options?: pulumi.ComponentResourceOptions) {
    const { template, ssh, transform, allowDataLoss, ...plain } = args;
    const subject = `VmPool "${name}"`;
    const settings = readPool(subject, { ...plain, namePrefix: plain.namePrefix ?? name }, template);
    super('proxmox-eksd:index:VmPool', name, {}, options);

    const { proxmox } = template;
    const pool = { ...settings, resourcePool: settings.resourcePool ?? proxmox.settings.resourcePool };
    const members = membersOf(pool, () => pool.namePrefix);
    const findings = proxmox.inventory.then((inventory) =>
      checkPool(pool, members, pool.hosts ?? proxmox.settings.hosts, inventory),
    );
    const datastore = pool.datastore ?? proxmox.settings.datastore;
    const network = networkOf(settings.network, { network: settings.ownNetwork });
    const specs = members.map((member) => ({ pool, network, datastore, user: ssh.user, member }));
    const addressProblems = async (wanted: readonly NewAddress[], inventory: ProxmoxInventory): Promise<Problem[]> => {
      const bastion = ssh.bastion && (await valueIfKnown(resolveLogin(ssh.bastion)));
      return takenAddresses(wanted, pool.network, inventory, bastion);
    };
    proxmox.addPreflight(subject, async (inventory) => {
      const { placements, problems, warnings } = await findings;
      for (const warning of warnings) void pulumi.log.warn(warning, this);
      return [
        ...problems,
        ...(await rebuildProblems({ poolName: name, members, placements, template }, inventory)),
        ...(await spaceProblems(specs, placements, inventory)),
        ...(await addressProblems(newAddresses(members, placements), inventory)),
      ];
    });
    const requireFreeVip = (address: string, port: number, isNewCluster: Promise<boolean>): void =>
      proxmox.addPreflight('The cluster', async (inventory) =>
        addressProblems((await isNewCluster) ? [{ path: 'vip', address, port }] : [], inventory),
      );

    const guard = dataGuard();
    guard.allow(subject, allowDataLoss);
    guard.check((saved) => removedDiskLosses(saved, guard, name));
    // A refusal must end the program before any delete, even if no resource depends on the guard.
    void guard.passed();

    this.nodes = specs.map((spec, i) => {
      const placement = findings.then(({ placements }) => placements[i] as VmPlacement);
      const args = { poolName: name, spec, placement, template, ssh, transform: transform?.vm, requireFreeVip };
      return declareMember(args, this);
    });
    this.registerOutputs({});
  }
}

function readPool(subject: string, input: object, template: ProxmoxTemplate): Settings {
  const contextOf = (pool: Settings): PoolContext => ({
    prefix: () => pool.namePrefix,
    network: () => pool.network,
    hosts: () => template.proxmox.settings.hosts,
    templateDiskGiB: () => template.diskGiB,
  });
  return readSettings(subject, argsSchema, input, [
    ({ network }) => under('network', gatewayRule(network)),
    (pool) => poolProblems(pool, contextOf(pool)),
    (pool) => ownCollisions(membersOf(pool, contextOf(pool).prefix), pool.network),
  ]);
}
