import { ConfigError } from './errors';

export interface NodeIdentity {
  readonly name: string;
  readonly pool: string;
  /** The node's number in its pool. */
  readonly number?: number;
  readonly address?: string;
  readonly vmId?: number;
}

/**
 * Finds a node by its full name, its short name (`worker-02`), its address or its VMID. Any other ending of a name works
 * too, if it fits only one node. `ifAbsent` says what it means that none fits.
 */
export function findNode<T extends NodeIdentity>(
  nodes: readonly T[],
  typed: string,
  ifAbsent = 'is not in the stack',
): T {
  const wanted = String(typed).trim().toLowerCase();
  const exact = nodes.filter(({ name, address, vmId }) => [name, address, vmId?.toString()].includes(wanted));
  const byEnding = nodes.filter(({ name }) => name.endsWith(`-${wanted}`));
  // A short name comes before an ending, because `worker-02` is also the ending of `big-worker-02`.
  const byShortName = nodes.filter(({ pool, number }) => `${pool}-${`${number}`.padStart(2, '0')}` === wanted);
  const matches = [exact, byShortName, byEnding].find((found) => found.length > 0) ?? [];
  if (matches[0] && matches.length === 1) return matches[0];

  const choices = (matches.length > 0 ? matches : nodes).map(({ name }) => name).join(', ');
  const message = `${matches.length > 0 ? 'fits several nodes' : ifAbsent}; use one of ${choices}`;
  throw new ConfigError('The request', [{ path: 'node', message }]);
}
