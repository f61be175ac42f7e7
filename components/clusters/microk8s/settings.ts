import { z } from 'zod';
import { counter, parsed, subnet } from '../../../lib/schema/fields';
import { commonSchema, withExtraArgs } from '../shared/settings';
import type { Release } from '../shared/upgrade';

export const MICROK8S_API_PORT = 16443;
const OLDEST_MINOR = 32;

/**
 * A strictly confined snap can't run the storage drivers, and the other risks can be ahead of `stable` or behind it.
 */
const channel = parsed((text): Release | undefined => {
  const minor = Number(/^v?1\.(\d{1,3})(?:\/stable)?\/?$/i.exec(text)?.[1]);
  return minor >= OLDEST_MINOR ? { minor, number: 'stable' } : undefined;
}, `one minor version's stable channel, from 1.${OLDEST_MINOR}/stable on`);

const addon = parsed((text) => {
  const [, name, argument] = /^(?:core\/)?([a-z][a-z0-9-]*)(?:\s*:\s*(\P{Cc}+))?$/iu.exec(text) ?? [];
  return name ? { name: name.toLowerCase(), argument } : undefined;
}, 'an add-on as `microk8s enable` takes it, such as ingress or metallb:192.168.30.200-192.168.30.220');

export const microK8sSchema = z.object({
  ...commonSchema.shape,
  /** The snap's stable channel, from `1.32/stable` on. Raise it to upgrade, one minor version at a time. @edit roll */
  channel,
  /** The snap is held. Raise this to roll the nodes to the channel's newest patch. @edit roll */
  refresh: counter,
  /** The pods' addresses, of which Calico needs a /26 for each node. @edit never */
  podSubnet: subnet.prefault('10.1.0.0/16'),
  /** The Services' addresses: a /12 to a /28. @edit never */
  serviceSubnet: subnet.prefault('10.152.183.0/24'),
  /**
   * Core add-ons beside `dns` and `rbac`, as `NAME` or `NAME:ARGUMENT`. One that leaves the list is disabled, and an
   * argument can't change.
   * @edit live
   */
  addons: z.array(addon).default([]),
  /** For every node's kubelet. */
  kubelet: withExtraArgs,
});

export type MicroK8sSettings = z.output<typeof microK8sSchema>;
