export interface PlannedResource {
  readonly urn: string;
  readonly type: string;
  readonly dependencies?: readonly string[];
}

const isVm = ({ type }: PlannedResource): boolean => type.endsWith(':VmLegacy');
const isClone = (resource: PlannedResource): boolean => isVm(resource) && resource.urn.includes(':VmPool$');

/**
 * A slow step is one that may wait for Proxmox, a node or Kubernetes. Each of this project's own steps counts, however
 * little it does.
 */
const isSlow = ({ type }: PlannedResource): boolean => /^(proxmoxve|command|pulumi-nodejs):/.test(type);

/**
 * Counts the slow steps in the longest dependency chain, ignoring the queue of clones at a datastore. `resources` must
 * be in dependency order, as a preview lists them.
 */
export function longestChain(resources: readonly PlannedResource[]): number {
  const seen = new Map<string, { readonly isClone: boolean; readonly length: number }>();
  for (const resource of resources) {
    const before = (resource.dependencies ?? [])
      .flatMap((urn) => seen.get(urn) ?? [])
      .filter((other) => !(other.isClone && isClone(resource)));
    const length = Math.max(0, ...before.map((other) => other.length)) + Number(isSlow(resource));
    seen.set(resource.urn, { isClone: isClone(resource), length });
  }
  return Math.max(0, ...[...seen.values()].map(({ length }) => length));
}
