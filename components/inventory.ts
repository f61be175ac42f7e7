import { stringify } from 'yaml';
import type { PoolNode } from './vm-pool/vm';

type Described = Pick<PoolNode, 'name' | 'address' | 'role' | 'pool' | 'connection'>;

/** An Ansible inventory in YAML, with a group for each role and each pool. It holds no key. */
export function ansibleInventory(nodes: readonly Described[]): string {
  const hosts: Record<string, object> = {};
  const children: Record<string, { hosts: Record<string, object> }> = {};
  for (const { name, address, role, pool, connection } of nodes) {
    const { user, bastion } = connection;
    const jump = bastion && `-o ProxyJump=${bastion.user}@${bastion.host}:${bastion.port ?? 22}`;
    hosts[name] = { ansible_host: address, ansible_user: user, ansible_ssh_common_args: jump };
    for (const group of [role, `pool_${pool}`])
      (children[group.replace(/\W/g, '_')] ??= { hosts: {} }).hosts[name] = {};
  }
  return stringify({ all: { hosts, children } }, { version: '1.1' });
}
