// A node's own settings for the kubelet, which a pool gives to its nodes, on top of the cluster's.
import deepmerge from 'deepmerge';
import { z } from 'zod';
import { digest } from '../../../lib/digest';
import { freeForm } from '../../../lib/schema/fields';
import { extraArgs } from '../../../lib/schema/kubernetes';
import type { Problem } from '../../../lib/schema/problems';
import type { KubeletSettings } from './flags/kubelet';

export const nodeKubeletSchema = z.object({ extraArgs, config: freeForm });

export type NodeKubelet = z.output<typeof nodeKubeletSchema>;

interface WithKubelet {
  readonly kubelet: KubeletSettings;
}

/** Mappings in `config` are merged key by key. Any other value, and any flag, replaces the cluster's. */
export function mergeKubelet<Cluster extends KubeletSettings>(cluster: Cluster, own?: NodeKubelet): Cluster {
  return own
    ? deepmerge<Cluster>(cluster, own as Cluster, { arrayMerge: (_ours, theirs: unknown[]) => theirs })
    : cluster;
}

/** Returns the cluster's settings as they apply to one node. */
export const settingsOfNode = <Settings extends WithKubelet>(
  settings: Settings,
  { kubelet }: { readonly kubelet?: NodeKubelet },
): Settings => ({ ...settings, kubelet: mergeKubelet(settings.kubelet, kubelet) });

/** Returns what the cluster's `rules` find in the merged settings, and not already in the cluster's own. */
export function mergedKubeletProblems<Settings extends WithKubelet>(
  cluster: Settings,
  own: NodeKubelet,
  rules: (settings: Settings) => Problem[],
): Problem[] {
  // A spread would read every field, and so a mistake in any of them would end this rule.
  const merged = Object.create(cluster, { kubelet: { value: mergeKubelet(cluster.kubelet, own) } }) as Settings;
  const known = new Set(rules(cluster).map(digest));
  return rules(merged).filter((problem) => !known.has(digest(problem)));
}

/** Names each of a node's own settings for the plan, with a digest of its value. */
export function kubeletFeatures(own?: NodeKubelet): Record<string, string> {
  const flags = Object.entries(own?.extraArgs ?? {}).map(([name, value]) => [`--${name}`, value] as const);
  const all = [...Object.entries(own?.config ?? {}), ...flags].filter(([, value]) => value !== undefined);
  return Object.fromEntries(all.map(([name, value]) => [`kubelet ${name}`, digest(value)]));
}
