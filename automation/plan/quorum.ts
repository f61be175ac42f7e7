import type { Cluster } from './clusters';
import { VM_GONE } from './nodes';
import type { Quorum } from './types';
import { shift } from './words';

type Finding = [Quorum['verdict'], string];

const hasEtcd = ({ resource }: Cluster): boolean => resource.kind === 'EksDistroCluster';

function judge(cluster: Cluster): Finding {
  const { members, changes, snapshot } = cluster;
  const before = members.filter((member) => member.before?.node.controlPlane).length;
  const after = members.filter((member) => member.after?.node.controlPlane).length;
  const own = changes.filter(({ controlPlane }) => controlPlane);
  const gone = own.filter(({ details }) => details.includes(VM_GONE)).length;
  const [rolled] = own.filter(({ action }) => action !== 'add' && action !== 'remove');

  if (after === 0) return ['lost', 'the cluster is destroyed'];
  if (snapshot !== undefined) return ['lost', 'every control plane stops for the restore, and the API with them'];
  if (gone * 2 >= before) {
    const unless = hasEtcd(cluster) ? ' unless cluster.restore is set' : '';
    return ['lost', `${gone} of ${before} members are gone, so the run stops${unless}`];
  }
  if (rolled && before < 3)
    return ['lost', `no other member stands in for ${rolled.name}, so the API is down in its turn`];
  const reasons = [
    ...(rolled ? [`${before - Math.max(gone, 1)} of ${before} members stay up`] : []),
    ...shift('members go', before, after).map((text) => `${text}, one at a time`),
    ...(after === 1 && before > 1 ? ['the last has no spare'] : []),
  ];
  return ['kept', reasons.join('; ') || (own.length > 0 ? 'members change one at a time' : 'no member is touched')];
}

/** Nothing for a new cluster, or one whose nodes are left alone. */
export function etcdQuorum(cluster: Cluster): Quorum[] {
  const isDisturbed = cluster.changes.length > 0 || cluster.snapshot !== undefined;
  if (!isDisturbed || !cluster.members.some(({ before }) => before?.node.controlPlane)) return [];
  const [verdict, reason] = judge(cluster);
  return [{ service: hasEtcd(cluster) ? 'etcd' : 'dqlite', verdict, reason }];
}
