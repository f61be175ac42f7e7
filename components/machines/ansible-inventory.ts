import { stringify } from 'yaml';
import { type Destination, pinningOptions, shellLine } from '../../lib/ssh/openssh';
import type { PoolNode } from './vm-pool/vm';

type Listed = Pick<PoolNode, 'name' | 'address' | 'role' | 'pool'>;

/** An Ansible inventory in YAML, with a group for each role and each pool. It holds no key. */
export function ansibleInventory(nodes: readonly (Listed & Pick<PoolNode, 'connection'>)[]): string {
  return inventoryOf(nodes, ({ connection: { user, bastion } }) => ({
    ansible_user: user,
    ansible_ssh_common_args: bastion && `-o ProxyJump=${bastion.user}@${bastion.host}:${bastion.port ?? 22}`,
  }));
}

/** The same, with which Ansible trusts each node's and the bastion's own host key, and no other. */
export function pinnedInventory(nodes: readonly (Listed & { readonly login: Destination })[]): string {
  return inventoryOf(nodes, ({ login }) => ({
    ansible_user: login.user,
    ansible_host_key_checking: true,
    ansible_ssh_common_args: shellLine(pinningOptions(login)),
  }));
}

function inventoryOf<Node extends Listed>(nodes: readonly Node[], variables: (node: Node) => object): string {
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
