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

/** `identity` is from the cluster's CA, which outlasts a change of address. Undefined if the text names no cluster. */
function targetOf(kubeconfig: string | undefined): { identity: string; context: string } | undefined {
  const { data } = kubeconfigSchema.safeParse(parseDocument(kubeconfig ?? '').toJS());
  const context = data?.contexts.find((entry) => entry.name === data['current-context']);
  const cluster = data?.clusters.find((entry) => entry.name === context?.context.cluster)?.cluster;
  if (!context || !cluster) return undefined;
  const ca = Buffer.from(cluster['certificate-authority-data'] ?? '', 'base64').toString();
  return { identity: digest(ca.replace(/\s/g, '') || cluster.server.replace(/\/+$/, '')), context: context.name };
}

/** Also refuses the empty text, for which the provider would take ~/.kube/config. */
export function clusterIdentity(name: string, kubeconfig: string | undefined): string {
  const target = targetOf(kubeconfig);
  if (target) return target.identity;
  const message = 'names no cluster; give the text of `kubectl config view --minify --flatten`, not a path';
  throw new SettingsError(`ExistingCluster "${name}"`, [{ path: 'kubeconfig', message }]);
}

const latest = new Map<string, string>();

/** A delete gets the kubeconfig that was saved, which a rotation may have locked out. So a `check` leaves today's here. */
export function rememberKubeconfig(kubeconfig: string): void {
  const target = targetOf(kubeconfig);
  if (target) latest.set(digest(target), kubeconfig);
}

export const currentKubeconfig = (saved: string): string => latest.get(digest(targetOf(saved) ?? '')) ?? saved;
