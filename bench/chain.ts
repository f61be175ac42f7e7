export interface PlannedResource {
  readonly urn: string;
  readonly type: string;
  readonly dependencies?: readonly string[];
}

const isVm = ({ type }: PlannedResource): boolean => type.endsWith(':VmLegacy');
const isClone = (resource: PlannedResource): boolean => isVm(resource) && resource.urn.includes(':VmPool$');

/** A step that may wait for Proxmox, a node or Kubernetes. Every step of ours counts, however little it does. */
const isSlow = ({ type }: PlannedResource): boolean => /^(proxmoxve|command|pulumi-nodejs):/.test(type);

/**
 * How many slow steps the longest chain has, without the turns that clones take at a storage.
 * `resources` come after their dependencies, as in a preview.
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
