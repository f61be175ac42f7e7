import type * as k8s from '@pulumi/kubernetes';
import type * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import type { Transform } from '../core/transform';
import { caFileRule, type MirrorPasswords, mirrorsSchema, passwordsRule } from '../mirrors/settings';
import { type ClusterNode, MAX_NODES } from '../node';
import { address, dnsName, subnet } from '../settings/fields';
import { labels, role, taints } from '../settings/kubernetes';
import { collisions, type Problem, refuse } from '../settings/problems';
import { readSettings } from '../settings/read';
import { clusterProblems, controlPlaneCount } from './rules';
import { clusterSchema } from './settings';

const plainSchema = clusterSchema.extend({
  /** The subnet that all nodes are on. Required for `cni: routed`. */
  nodeSubnet: subnet.optional(),
  mirrors: mirrorsSchema.prefault({}),
});

const argsSchema = plainSchema.extend({
  nodes: z.array(z.object({ name: dnsName, id: z.string(), address, role, labels, taints })),
});

type Parsed = z.output<typeof argsSchema>;

export interface EksDistroClusterArgs extends Omit<z.input<typeof plainSchema>, 'name'>, MirrorPasswords {
  /** Default: the resource's name. */
  readonly name?: string;
  /** The first control plane founds the cluster, and nodes roll in this order, control planes first. */
  readonly nodes: readonly ClusterNode[];
  /** For `backup.s3.accessKeyId`. */
  readonly s3SecretAccessKey?: pulumi.Input<string>;
  readonly transform?: { readonly cilium?: Transform<k8s.helm.v3.ReleaseArgs> };
}

export type CheckedNode = ClusterNode & Parsed['nodes'][number];

export interface Settings extends Omit<Parsed, 'nodes'> {
  /** Control planes first. */
  readonly nodes: readonly CheckedNode[];
}

export function readArgs(resourceName: string, args: EksDistroClusterArgs): Settings {
  const subject = `EksDistroCluster "${resourceName}"`;
  const { nodes = [], registryPasswords, proxyPassword, s3SecretAccessKey, transform, ...plain } = args;
  if (nodes.length > MAX_NODES) {
    refuse(subject, [{ path: 'nodes', message: `has ${nodes.length} entries; the limit is ${MAX_NODES}` }]);
  }
  const described = nodes.map((node) => {
    const { name, id = name } = node;
    return { name, id, address: node.address, role: node.role, labels: node.labels, taints: node.taints };
  });
  const settings = readSettings(subject, argsSchema, { ...plain, name: plain.name ?? resourceName, nodes: described }, [
    caFileRule,
    ({ mirrors }) => passwordsRule(mirrors, { registryPasswords, proxyPassword }),
    (parsed) => controlPlaneCount('nodes', parsed.nodes.filter(isControlPlane).length),
    (parsed) => collisions('the name', holdings(parsed, 'name')),
    (parsed) =>
      collisions(
        'the id',
        holdings(parsed, 'id').filter((_, i) => nodes[i]?.id),
      ),
    (parsed) =>
      collisions('address', [...holdings(parsed, 'address'), { value: parsed.vip, holder: 'the VIP', path: 'vip' }]),
    misplacedNodes,
    () => missingConnections(nodes),
    (parsed) =>
      clusterProblems(parsed, {
        nodeSubnet: () => parsed.nodeSubnet,
        nodeCount: () => nodes.length,
        addresses: () => parsed.nodes.map((node) => node.address),
        hasS3Secret: () => s3SecretAccessKey !== undefined,
      }),
  ]);
  const checked = settings.nodes.map((node, i): CheckedNode => ({ ...(nodes[i] as ClusterNode), ...node }));
  return {
    ...settings,
    nodes: [...checked.filter(isControlPlane), ...checked.filter((node) => !isControlPlane(node))],
  };
}

export const isControlPlane = (node: { readonly role: string }): boolean => node.role === 'control-plane';

function holdings(
  { nodes }: Parsed,
  key: 'name' | 'id' | 'address',
): { value: string; holder: string; path: string }[] {
  return nodes.map((node, i) => ({ value: node[key], holder: `node ${i}`, path: `nodes[${i}].${key}` }));
}

function* misplacedNodes({ nodes, nodeSubnet, podSubnet, serviceSubnet }: Parsed): Iterable<Problem> {
  for (const [i, node] of nodes.entries()) {
    const path = `nodes[${i}].address`;
    if (nodeSubnet && !nodeSubnet.hasHost(node.address)) {
      yield { path, message: `${node.address} is not a host address of ${nodeSubnet.toString()}; correct one of them` };
    } else if (!nodeSubnet && (podSubnet.contains(node.address) || serviceSubnet.contains(node.address))) {
      yield { path, message: `${node.address} is inside podSubnet or serviceSubnet; choose other ranges for those` };
    }
  }
}

function* missingConnections(nodes: readonly ClusterNode[]): Iterable<Problem> {
  for (const [i, { connection }] of nodes.entries()) {
    if (!connection?.host || !connection.user || !connection.privateKey) {
      yield { path: `nodes[${i}].connection`, message: 'is incomplete; give host, user and privateKey' };
    }
  }
}
