import { isUnknown, type Lifecycle } from '../core/lifecycle';
import { type DrainInputs, nodeDrain } from '../rollout/drain';
import { isControlPlane, type Settings } from './args';
import { type ReleaseName, unsafeUpgrade } from './release-name';
import { routerIdOf } from './settings';

interface Listed {
  readonly role: string;
  readonly address: string;
  readonly name: string;
  readonly generation: string;
}

export interface CharterInputs {
  readonly fixed: Readonly<Record<string, string | number>>;
  readonly minor: number;
  /** By node ID. */
  readonly nodes: Readonly<Record<string, Listed>>;
  readonly restore?: string;
}

export function charterOf(settings: Settings, restore?: string): CharterInputs {
  const { name, vip, cni, podSubnet, serviceSubnet, nodeSubnet } = settings;
  const subnets = { podSubnet: podSubnet.toString(), serviceSubnet: serviceSubnet.toString() };
  const routed = cni === 'routed' && { "the nodes' subnet": `${nodeSubnet?.toString()}` };
  const nodes = settings.nodes.map(({ id, role, address, name: nodeName, generation = '' }): [string, Listed] => [
    id,
    { role, address, name: nodeName, generation },
  ]);
  return {
    fixed: { name, vip, routerId: routerIdOf(settings), cni, ...subnets, ...routed },
    minor: settings.release.minor,
    nodes: Object.fromEntries(nodes),
    restore,
  };
}

export function* charterBreaches(olds: CharterInputs, news: CharterInputs): Iterable<string> {
  for (const [key, value] of Object.entries(olds.fixed)) {
    if (key in news.fixed && news.fixed[key] !== value) {
      yield `${key} can't change from ${value} to ${news.fixed[key]} in a running cluster; set it back, or make a new stack`;
    }
  }

  const oldIdAt = new Map(Object.entries(olds.nodes).map(([id, { address }]) => [address, id]));
  const isLone = Object.values(olds.nodes).filter(isControlPlane).length === 1;
  for (const [id, node] of Object.entries(news.nodes)) {
    const before = olds.nodes[id];
    const isRebuilt = before !== undefined && before.generation !== node.generation;
    const holder = oldIdAt.get(node.address);
    if (holder !== undefined && holder !== id) {
      yield `${node.name} would take ${node.address} from ${holder}, which leaves only afterwards; do that in a run of its own`;
    }
    if (before && !isRebuilt && (['role', 'address', 'name'] as const).some((key) => before[key] !== node[key])) {
      yield `${before.name} can't change its name, address or role in place; rebuild it, or remove it and add another`;
    }
    if (isRebuilt && isControlPlane(before) && isLone) {
      yield `rebuilding ${node.name}, the only control plane, would lose etcd's data; grow to three control planes first`;
    } else if (isRebuilt && isControlPlane(before) && news.restore) {
      yield `${node.name} can't be rebuilt while restore is set; finish the restore, then remove that setting`;
    }
    if ((!before || isRebuilt) && olds.minor !== news.minor) {
      yield `${node.name} would join with a kubelet newer than the control plane; upgrade in a run of its own`;
    }
  }
}

/** Remembers what a cluster was founded with, and refuses in the preview what would break it. */
export const clusterCharter: Lifecycle<CharterInputs> = {
  kind: 'Charter',
  check(news, olds) {
    if (olds?.minor === 35 && news.minor === 36) {
      console.warn(
        'This upgrade takes etcd from 3.5.21 to 3.6, while etcd advises 3.5.32 first. Copy a snapshot off the nodes.',
      );
    }
    if (olds) return [...charterBreaches(olds, news)];
    return news.restore ? ['restore needs the stack that made the snapshot, and this one has no cluster yet'] : [];
  },
};

interface ReleaseDrainInputs extends DrainInputs {
  readonly release: ReleaseName;
  readonly isLoneControlPlane: boolean;
}

/** Checks an upgrade against each node's own release, which after a failed rollout is not the stack's. */
export const releaseDrain: Lifecycle<ReleaseDrainInputs, { result: string }> = {
  ...nodeDrain,
  quiet: ['joinedWith', 'release', 'isLoneControlPlane'],
  check(news, olds) {
    if (!olds) return [];
    const restarts = olds.revision !== news.revision || olds.restartRevision !== news.restartRevision;
    if (news.isLoneControlPlane && restarts && !isUnknown(news.revision)) {
      console.warn(`${news.node.name} is the only control plane: the API is down while it restarts.`);
    }
    const reason = unsafeUpgrade(olds.release, news.release);
    return reason ? [`release, on ${news.node.name}: ${reason}`] : [];
  },
};
