import { parse } from 'yaml';

interface StackFile {
  readonly config?: { readonly 'proxmox-eksd:cluster'?: { readonly cni?: string } };
}

/** The kubernetes plugin is the longest build, and a cluster whose pod network is not a Helm chart does without it. */
export function needsKubernetesPlugin(stackFileText: string): boolean {
  const config = (parse(stackFileText, { logLevel: 'silent' }) as StackFile | null)?.config;
  if (!config) return false;
  return !['routed', 'none'].includes(config['proxmox-eksd:cluster']?.cni ?? 'cilium');
}
