import type * as proxmoxve from '@muhlba91/pulumi-proxmoxve';
import type * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import type { Preload } from '../../../lib/contracts/preload';
import { caFileRule, mirrorsSchema, passwordsRule } from '../../../lib/mirrors/settings';
import type { Transform } from '../../../lib/pulumi/transform';
import { collisions, type Problem, under } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import type { ProxmoxConnection } from '../connection';
import { heldAtUrl, heldInNetwork, onePerAddress } from '../network/held-addresses';
import { networkSchema } from '../network/settings';
import type { SshAccess } from '../ssh-access';
import { builderAddresses, builderProblems, thickVmIds, thinVmIds } from './customize';
import { customizeRules, imageRule, templateHosts, templateSchema, vmIdRule } from './settings';

const argsSchema = templateSchema.extend({
  mirrors: mirrorsSchema.prefault({}),
  /** The network of the builder VMs. `customize` requires it. */
  network: networkSchema.optional(),
});

export interface ProxmoxTemplateArgs extends z.input<typeof argsSchema> {
  readonly proxmox: ProxmoxConnection;
  /** Pulumi reaches the builder VMs through this component's bastion. They never get the stack's SSH key. */
  readonly ssh?: SshAccess;
  /** The password for `mirrors.proxy.username`. */
  readonly proxyPassword?: pulumi.Input<string>;
  /** Says what to preload. `customize.preload` requires it. */
  readonly preload?: Preload;
  /** `vm` can change the arguments of each thin template. The thick templates inherit that hardware. */
  readonly transform?: { readonly vm?: Transform<proxmoxve.VmLegacyArgs> };
}

export function readArgs(subject: string, args: ProxmoxTemplateArgs): z.output<typeof argsSchema> {
  const { proxmox, transform, ssh, proxyPassword, preload, ...plain } = args;
  return readSettings(subject, argsSchema, plain, [
    imageRule,
    caFileRule,
    (parsed) => vmIdRule(parsed, proxmox.settings),
    ...customizeRules,
    (parsed) => thickProblems(parsed, args),
  ]);
}

function* thickProblems(settings: z.output<typeof argsSchema>, args: ProxmoxTemplateArgs): Iterable<Problem> {
  const { customize } = settings;
  if (!customize) return;
  const { network, mirrors, vmId } = settings;
  const hosts = templateHosts(args.proxmox.settings);
  if (network) {
    yield* under('customize', builderProblems(customize, hosts, network));
    const held = [
      ...heldInNetwork(network, 'network'),
      ...heldAtUrl(args.proxmox.settings.endpoint, 'Proxmox', 'proxmox.endpoint'),
    ];
    yield* collisions('address', [
      ...onePerAddress(held),
      ...builderAddresses(customize, hosts, 'customize.firstAddress'),
    ]);
  } else
    yield {
      path: 'network',
      message: 'is missing, and the builder VMs need it; pass the same network as to the pools',
    };
  if (customize.preload && !args.preload) {
    yield { path: 'preload', message: "is missing; pass eksDistroPreload of the cluster's arguments" };
  }
  // The builder VMs log in to the proxy, but to no registry.
  yield* passwordsRule({ proxy: mirrors.proxy, registries: {} }, args);
  const thin = thinVmIds(vmId, hosts, 'vmId');
  yield* collisions('VMID', [...thin, ...thickVmIds(customize, hosts, 'customize.firstVmId')]);
}
