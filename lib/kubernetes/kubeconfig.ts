import { parseDocument } from 'yaml';
import { z } from 'zod';
import { digest } from '../digest';
import { SettingsError } from '../schema/problems';

const kubeconfigSchema = z.object({
  'current-context': z.string(),
  contexts: z.array(z.object({ name: z.string(), context: z.object({ cluster: z.string() }) })),
  clusters: z.array(
    z.object({
      name: z.string(),
      cluster: z.object({ server: z.string(), 'certificate-authority-data': z.string().optional() }),
    }),
  ),
});

/**
 * Returns undefined if the text names no cluster. `identity` comes from the cluster's CA, so it survives a change of
 * address.
 */
function targetOf(kubeconfig: string | undefined): { identity: string; context: string } | undefined {
  const { data } = kubeconfigSchema.safeParse(parseDocument(kubeconfig ?? '').toJS());
  const context = data?.contexts.find((entry) => entry.name === data['current-context']);
  const cluster = data?.clusters.find((entry) => entry.name === context?.context.cluster)?.cluster;
  if (!context || !cluster) return undefined;
  const ca = Buffer.from(cluster['certificate-authority-data'] ?? '', 'base64').toString();
  return { identity: digest(ca.replace(/\s/g, '') || cluster.server.replace(/\/+$/, '')), context: context.name };
}

/** Throws if the kubeconfig names no cluster. With an empty one, the provider would fall back to ~/.kube/config. */
export function clusterIdentity(name: string, kubeconfig: string | undefined): string {
  const target = targetOf(kubeconfig);
  if (target) return target.identity;
  const message = 'names no cluster; give the text of `kubectl config view --minify --flatten`, not a path';
  throw new SettingsError(`ExistingCluster "${name}"`, [{ path: 'kubeconfig', message }]);
}

const currentKubeconfigs = new Map<string, string>();

/**
 * A delete receives the saved kubeconfig, whose credentials may have been revoked by a rotation. Each `check` therefore
 * stores the current kubeconfig here.
 */
export function rememberKubeconfig(kubeconfig: string): void {
  const target = targetOf(kubeconfig);
  if (target) currentKubeconfigs.set(digest(target), kubeconfig);
}

export const currentKubeconfig = (saved: string): string =>
  currentKubeconfigs.get(digest(targetOf(saved) ?? '')) ?? saved;
