import type { VmLegacyArgs } from '@muhlba91/pulumi-proxmoxve';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import type { Transform } from '../core/transform';
import type { ProxmoxTemplate } from '../proxmox-template';
import { dnsLabel } from '../settings/fields';
import { under } from '../settings/problems';
import { readSettings } from '../settings/read';
import type { SshAccess } from '../ssh';
import { examine, type Situation } from './live';
import { membersOf } from './members';
import { rebuildProblems } from './rebuild';
import { gatewayRule, ownCollisions, type PoolContext, poolProblems } from './rules';
import { networkSchema, poolSchema } from './settings';
import { declareMember, type PoolNode } from './vm';

const argsSchema = poolSchema.extend({
  network: networkSchema,
  /** Members are named `<namePrefix>-01`, `-02`, …. Default: the pool's name. */
  namePrefix: dnsLabel,
});

type Settings = z.output<typeof argsSchema>;

export interface VmPoolArgs extends Omit<z.input<typeof argsSchema>, 'namePrefix'> {
  readonly namePrefix?: string;
  readonly template: ProxmoxTemplate;
  readonly ssh: SshAccess;
  /** `vm` gets each member's name as its third argument. */
  readonly transform?: { readonly vm?: Transform<VmLegacyArgs> };
}

/** Full clones of a template, spread over the hosts, with stable names, addresses and VMIDs. */
export class VmPool extends pulumi.ComponentResource {
  readonly nodes: readonly PoolNode[];

  constructor(name: string, args: VmPoolArgs, options?: pulumi.ComponentResourceOptions) {
    const { template, ssh, transform, ...plain } = args;
    const subject = `VmPool "${name}"`;
    const pool = readPool(subject, { ...plain, namePrefix: plain.namePrefix ?? name }, template);
    super('proxmox-eksd:index:VmPool', name, {}, options);

    const { proxmox } = template;
    const members = membersOf(pool, () => pool.namePrefix);
    const findings = proxmox.survey.then((survey) =>
      examine(pool, members, pool.hosts ?? proxmox.settings.hosts, survey),
    );
    proxmox.vet(subject, async (survey) => {
      const { situations, problems, warnings } = await findings;
      for (const warning of warnings) void pulumi.log.warn(warning, this);
      return [...problems, ...(await rebuildProblems({ poolName: name, members, situations, template }, survey))];
    });

    const shared = {
      pool,
      network: pool.network,
      datastore: pool.datastore ?? proxmox.settings.datastore,
      user: ssh.user,
    };
    this.nodes = members.map((member, i) => {
      const situation = findings.then(({ situations }) => situations[i] as Situation);
      const plan = { ...shared, member };
      return declareMember({ poolName: name, plan, situation, template, ssh, transform: transform?.vm }, this);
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
