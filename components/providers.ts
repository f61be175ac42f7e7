import type * as pulumi from '@pulumi/pulumi';
import { currentKubeconfig } from '../lib/kubernetes/kubeconfig';
import { sharedNamespace } from '../lib/kubernetes/namespace';
import { nameReservation } from '../lib/kubernetes/reservation';
import { servedKinds } from '../lib/kubernetes/served-kinds';
import { type Lifecycle, toProvider } from '../lib/pulumi/lifecycle';
import { machineReset, snapshotUpload } from './clusters/eks-distro/machine-steps';
import { releasePin } from './clusters/eks-distro/release';
import { restoreStart } from './clusters/eks-distro/restore-guards';
import { clusterConnection } from './clusters/existing';
import { clusterAddons } from './clusters/microk8s/addons';
import { nodeJoin } from './clusters/microk8s/join';
import { snapReset } from './clusters/microk8s/recipe';
import { clusterAnchor } from './clusters/shared/context';
import { adminGrant, adminRevocation } from './clusters/shared/steps/admin-access';
import { bootstrapToken } from './clusters/shared/steps/bootstrap-token';
import { clusterInvariants } from './clusters/shared/steps/invariants';
import { clusterMember } from './clusters/shared/steps/member';
import { nodeInService } from './clusters/shared/steps/node-in-service';
import { clusterReady } from './clusters/shared/steps/ready';
import { releaseDrain } from './clusters/shared/upgrade';
import { vmReservation } from './machines/connection/vm-reservation';
import { nodeFirewall } from './machines/firewall/step';
import { haResource, haRule } from './machines/ha/steps';
import { templateBuild } from './machines/template/build';
import { imagePin } from './machines/template/presets';
import { poolVmReservation } from './machines/vm-pool/reservation';
import { hostKeyCheck, vmDisks, vmRestart } from './machines/vm-pool/vm-steps';
import { conditionMet } from './workloads/operator/condition';
import { managerReady } from './workloads/operator/manager';
import { operatorNamespace } from './workloads/operator/namespace';
import { operatorPreflight } from './workloads/operator/preflight';
import { schemaVersion } from './workloads/operator/custom-resources';
import { rabbitMqPreflight } from './workloads/rabbitmq/preflight';
import { brokerPvc } from './workloads/rabbitmq/pvc';
import { brokersReady } from './workloads/rabbitmq/ready';
import { rollGate } from './workloads/rabbitmq/roll-gate';
import { rancherAgent, importOwner, rancherCluster, rancherLeftovers } from './workloads/rancher/steps';
import { volumesGone } from './workloads/storage/volumes-gone';

const LIFECYCLES = [
  nodeFirewall,
  ...[vmReservation, imagePin, templateBuild, poolVmReservation, vmDisks, vmRestart, haRule, haResource],
  ...[adminGrant, adminRevocation, clusterConnection, restoreStart, hostKeyCheck],
  ...[clusterAnchor, clusterInvariants, releasePin, clusterReady, snapshotUpload],
  ...[clusterMember, machineReset, bootstrapToken, releaseDrain, nodeInService],
  ...[nodeJoin, clusterAddons, snapReset],
  ...[sharedNamespace, nameReservation, servedKinds],
  ...[volumesGone, rabbitMqPreflight, brokerPvc, rollGate, brokersReady],
  ...[importOwner, rancherLeftovers, rancherCluster, rancherAgent],
  ...[operatorPreflight, operatorNamespace, managerReady, schemaVersion, conditionMet],
];

/** Stacks' state names this file, this function and each kind, so none of them can be renamed or removed. */
export function providerOf(kind: string): pulumi.dynamic.ResourceProvider {
  const lifecycle = LIFECYCLES.find((candidate) => candidate.kind === kind);
  if (!lifecycle) throw new Error(`This version of proxmox-eksd doesn't know the resource kind "${kind}"; upgrade it`);
  return toProvider(withCurrentKubeconfig(lifecycle as unknown as AnyLifecycle));
}

type AnyLifecycle = Lifecycle<Record<string, unknown>>;

function withCurrentKubeconfig(lifecycle: AnyLifecycle): AnyLifecycle {
  return {
    ...lifecycle,
    async delete(olds, id) {
      const renewed = typeof olds.kubeconfig === 'string' && { kubeconfig: currentKubeconfig(olds.kubeconfig) };
      await lifecycle.delete?.({ ...olds, ...renewed }, id);
    },
  };
}
