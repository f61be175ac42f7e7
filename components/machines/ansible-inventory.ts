import { stringify } from 'yaml';
import { type Destination, pinningOptions, shellLine } from '../../lib/ssh/openssh';
import type { PoolNode } from './vm-pool/vm';

type InventoryNode = Pick<PoolNode, 'name' | 'address' | 'role' | 'pool'>;

/** Renders an Ansible inventory in YAML, with a group for each role and each pool. It contains no SSH key. */
export function ansibleInventory(nodes: readonly (InventoryNode & Pick<PoolNode, 'connection'>)[]): string {
  return inventoryOf(nodes, ({ connection: { user, bastion } }) => ({
    ansible_user: user,
    ansible_ssh_common_args: bastion && `-o ProxyJump=${bastion.user}@${bastion.host}:${bastion.port ?? 22}`,
  }));
}

/** Renders the same inventory with pinned host keys, so that Ansible trusts only the real nodes and the bastion. */
export function pinnedInventory(nodes: readonly (InventoryNode & { readonly login: Destination })[]): string {
  return inventoryOf(nodes, ({ login }) => ({
    ansible_user: login.user,
    ansible_host_key_checking: true,
    ansible_ssh_common_args: shellLine(pinningOptions(login)),
  }));
}

function inventoryOf<Node extends InventoryNode>(nodes: readonly Node[], variables: (node: Node) => object): string {
  const hosts: Record<string, object> = {};
  const children: Record<string, { hosts: Record<string, object> }> = {};
  for (const node of nodes) {
    const { name, address, role, pool } = node;
    hosts[name] = { ansible_host: address, ...variables(node) };
    for (const group of [role, `pool_${pool}`])
      (children[group.replace(/\W/g, '_')] ??= { hosts: {} }).hosts[name] = {};
  }
  return stringify({ all: { hosts, children } }, { version: '1.1', lineWidth: 0 });
}
