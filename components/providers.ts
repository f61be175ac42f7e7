import type * as pulumi from '@pulumi/pulumi';
import { adminGrant, adminRevocation } from './cluster/admin-access';
import { clusterCharter } from './cluster/charter';
import { releaseDrain } from './cluster/upgrade';
import { type Lifecycle, toProvider } from './core/lifecycle';
import { machineReset, snapshotUpload } from './eks-distro-cluster/machine-steps';
import { releasePin } from './eks-distro-cluster/release';
import { restoreStart } from './eks-distro-cluster/restore-guards';
import { nodeFirewall } from './firewall/step';
import { clusterConnection } from './kubernetes/cluster';
import { todaysKubeconfig } from './kubernetes/kubeconfig';
import { sharedNamespace } from './kubernetes/namespace';
import { nameReservation } from './kubernetes/reservation';
import { servedKinds } from './kubernetes/served-kinds';
import { clusterAddons } from './microk8s-cluster/addons';
import { nodeJoin } from './microk8s-cluster/join';
import { snapReset } from './microk8s-cluster/recipe';
import { conditionMet } from './operator/condition';
import { managerReady } from './operator/manager';
import { operatorNamespace } from './operator/namespace';
import { schemaVersion } from './operator/schema-version';
import { operatorTerms } from './operator/terms';
import { haResource, haRule } from './proxmox-ha/steps';
import { templateBuild } from './proxmox-template/build';
import { imagePin } from './proxmox-template/presets';
import { vmClaim } from './proxmox/claim';
import { brokerClaim } from './rabbitmq/claim';
import { rollGate } from './rabbitmq/gate';
import { brokersReady } from './rabbitmq/ready';
import { brokerTerms } from './rabbitmq/terms';
import { rancherAgent, rancherClaim, rancherCluster, rancherLeftovers } from './rancher/steps';
import { clusterAnchor } from './rollout/context';
import { clusterMember } from './rollout/member';
import { nodeInService } from './rollout/node';
import { clusterReady } from './rollout/ready';
import { joinTicket } from './rollout/ticket';
import { volumesGone } from './storage/volumes-gone';
import { memberClaim } from './vm-pool/claim';
import { hostKeyCheck, vmDisks, vmRestart } from './vm-pool/vm-steps';

const LIFECYCLES = [
  nodeFirewall,
  ...[vmClaim, imagePin, templateBuild, memberClaim, vmDisks, vmRestart, haRule, haResource],
  ...[adminGrant, adminRevocation, clusterConnection, restoreStart, hostKeyCheck],
  ...[clusterAnchor, clusterCharter, releasePin, clusterReady, snapshotUpload],
  ...[clusterMember, machineReset, joinTicket, releaseDrain, nodeInService],
  ...[nodeJoin, clusterAddons, snapReset],
  ...[sharedNamespace, nameReservation, servedKinds],
  ...[volumesGone, brokerTerms, brokerClaim, rollGate, brokersReady],
  ...[rancherClaim, rancherLeftovers, rancherCluster, rancherAgent],
  ...[operatorTerms, operatorNamespace, managerReady, schemaVersion, conditionMet],
];

/** Stacks' state names this file, this function and each kind, so none of them can be renamed or removed. */
export function providerOf(kind: string): pulumi.dynamic.ResourceProvider {
  const lifecycle = LIFECYCLES.find((candidate) => candidate.kind === kind);
  if (!lifecycle) throw new Error(`This version of proxmox-eksd doesn't know the resource kind "${kind}"; upgrade it`);
  return toProvider(withTodaysKubeconfig(lifecycle as unknown as AnyLifecycle));
}

type AnyLifecycle = Lifecycle<Record<string, unknown>>;

function withTodaysKubeconfig(lifecycle: AnyLifecycle): AnyLifecycle {
  return {
    ...lifecycle,
    async delete(olds, id) {
      const renewed = typeof olds.kubeconfig === 'string' && { kubeconfig: todaysKubeconfig(olds.kubeconfig) };
      await lifecycle.delete?.({ ...olds, ...renewed }, id);
    },
  };
}
