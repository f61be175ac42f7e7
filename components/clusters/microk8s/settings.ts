import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { counter, parsed, subnet } from '../../../lib/schema/fields';
import { commonSchema, withExtraArgs } from '../shared/settings';
import type { Release } from '../../../lib/contracts/distribution';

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
  /**
   * The snap channel to install MicroK8s from. It must be a stable channel, `1.32/stable` or later. Raise it to
   * upgrade, one minor version at a time.
   */
  channel: edit('roll', channel),
  /**
   * Raise this counter to update the nodes to the newest patch release in the channel. The snap never updates by
   * itself.
   */
  refresh: edit('roll', counter),
  /** The range that pods get their addresses from. Calico needs a /26 of it for each node. */
  podSubnet: edit('never', subnet.prefault('10.1.0.0/16')),
  /** The range that Services get their cluster IPs from. Its size must be between /12 and /28. */
  serviceSubnet: edit('never', subnet.prefault('10.152.183.0/24')),
  /**
   * The core add-ons to enable, each as `NAME` or `NAME:ARGUMENT`. `dns` and `rbac` are always on. Removing an add-on
   * from the list disables it. You can't change the argument of an enabled add-on.
   */
  addons: edit('live', z.array(addon).default([])),
  /** Settings for the kubelet on every node. */
  kubelet: edit('roll', withExtraArgs),
});

export type MicroK8sSettings = z.output<typeof microK8sSchema>;
