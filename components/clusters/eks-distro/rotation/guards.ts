import { RunError } from '@pulumi/pulumi';
import type { Revisions } from '../../../../lib/contracts/steps';
import { savedStack } from '../../../../lib/pulumi/outputs';
import { valueIfKnown } from '../../../../lib/pulumi/unofficial/sdk';
import type { NodeInputs } from '../../shared/context';
import { ControlPlaneClient } from '../../shared/control-plane-client';
import type { Cluster, Distribution } from '../../shared/distribution';
import type { Rotation } from './history';

/** Refuses, before any node changes, the edits and the faults with which a CA rotation can't succeed. */
export async function refuseUnsafeRotation(
  cluster: Cluster,
  distribution: Distribution,
  rotation: Rotation | undefined,
): Promise<void> {
  if (!rotation) return;
  const away = await nodesInMaintenance(cluster);
  if (away.length > 0) throw new RunError(away.join('\n'));
  const reasons = [
    ...(rotation.isUnderWay ? await editsMeanwhile(cluster, distribution) : []),
    ...(await nodesOutOfReach(cluster, rotation)),
  ];
  if (reasons.length > 0) throw new RunError(reasons.join('\n'));
}

async function nodesInMaintenance({ settings }: Cluster): Promise<string[]> {
  const reasons = settings.nodes.map(async ({ name, away }) => {
    const host = await away;
    const remedy = 'End the maintenance first';
    return host
      ? `cluster.rotateCa needs every node, and ${name} is away for the maintenance of ${host}. ${remedy}`
      : [];
  });
  return (await Promise.all(reasons)).flat();
}

/** An update would give the control plane kubeadm's own manifests, which don't work with two CAs. */
async function editsMeanwhile({ name, settings }: Cluster, distribution: Distribution): Promise<string[]> {
  const saved = await savedStack();
  const edits = settings.nodes.map(async (node) => {
    if ((await node.isNew) || (await node.isRebuilt)) return [];
    const applied = saved.outputsOf<Revisions>('Drain', `${name}-${node.id}`)?.revision;
    const revision = await valueIfKnown(distribution.revision(node));
    return applied && revision && revision !== applied ? node.name : [];
  });
  const edited = (await Promise.all(edits)).flat();
  if (edited.length === 0) return [];
  return [
    `The rotation of cluster.rotateCa is unfinished, and ${edited.slice(0, 10).join(', ')} would get new settings. ` +
      'Take that edit back, finish or undo the rotation with `up`, and then make the edit',
  ];
}

async function nodesOutOfReach({ name, settings, context }: Cluster, { isUnderWay }: Rotation): Promise<string[]> {
  const known = await valueIfKnown(context);
  if (!known) return [];
  const kubernetes = new ControlPlaneClient(known);
  // If the API doesn't answer, a restore may be about to mend it. Otherwise the first stage fails, and says so.
  const live = await kubernetes.nodes().catch(() => []);
  const members = [...(await savedStack()).byName<object, NodeInputs>('Member').values()];
  const ours = new Set(members.flatMap(({ outputs }) => (outputs.context.key === name ? outputs.node.name : [])));
  const staying = new Map(settings.nodes.map((node) => [node.name, node]));

  const reasons = live.map(async (one) => {
    const [nodeName, whyDown] = [one.metadata.name, kubernetes.whyDown(one)];
    const node = staying.get(nodeName);
    if (!node && !whyDown) {
      return ours.has(nodeName)
        ? `cluster.rotateCa can't take effect in the run that removes ${nodeName}. Make these edits in two runs`
        : `cluster.rotateCa would lock out ${nodeName}, which this stack did not add. Drain and delete that node first`;
    }
    // A failed stage may itself have left a node down, and running it again is the remedy.
    if (!node || !whyDown || isUnderWay || (await node.isNew) || (await node.isRebuilt)) return [];
    return `cluster.rotateCa needs every node, and ${nodeName} is down (${whyDown}). Repair, rebuild or remove it`;
  });
  return (await Promise.all(reasons)).flat();
}
