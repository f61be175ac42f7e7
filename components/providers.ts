import type * as pulumi from '@pulumi/pulumi';
import { StepKind } from '../lib/contracts/steps';
import { currentKubeconfig } from '../lib/kubernetes/kubeconfig';
import { sharedNamespace } from '../lib/kubernetes/namespace';
import { nameReservation } from '../lib/kubernetes/reservation';
import { servedKinds } from '../lib/kubernetes/served-kinds';
import { type Lifecycle, toProvider } from '../lib/pulumi/lifecycle';
import { exitWithEngine } from '../lib/pulumi/unofficial/engine-exit';
import { openDatastore } from './clusters/datastores';
import { machineReset } from './clusters/eks-distro';
import { encryptionRead, encryptionRewrite } from './clusters/eks-distro/encryption-steps';
import { keyring } from './clusters/eks-distro/keyring';
import { nodeAddresses, servingCertificates, servingSwitch } from './clusters/eks-distro/kubelet-steps';
import { crictlPin } from './clusters/eks-distro/crictl';
import { releasePin } from './clusters/eks-distro/release';
import { snapshotUpload } from './clusters/eks-distro/restore';
import { restoreStart } from './clusters/eks-distro/restore-guards';
import {
  keysBegin,
  keysCommit,
  keysDrop,
  keysPods,
  keysSwitch,
  keysTrust,
} from './clusters/eks-distro/rotation/stages';
import { clusterConnection } from './clusters/existing';
import { snapReset } from './clusters/microk8s';
import { clusterAddons } from './clusters/microk8s/addons';
import { nodeJoin } from './clusters/microk8s/join';
import { clusterAnchor } from './clusters/shared/context';
import { nodeDeparture, nodeReturn } from './clusters/shared/maintenance/steps';
import { adminGrant, adminRevocation } from './clusters/shared/steps/admin-access';
import { bootstrapToken } from './clusters/shared/steps/bootstrap-token';
import { nodeDrain } from './clusters/shared/steps/drain';
import { clusterInvariants } from './clusters/shared/steps/invariants';
import { clusterMember } from './clusters/shared/steps/member';
import { nodeInService } from './clusters/shared/steps/node-in-service';
import { firstPatch, nodePatch, nodeReboot, patchDownload } from './clusters/shared/patching/steps';
import { clusterReady } from './clusters/shared/steps/ready';
import { FROZEN, frozenProvider } from './machines/connection/frozen';
import { vmReservation } from './machines/connection/vm-reservation';
import { nodeFirewall } from './machines/firewall/step';
import { haResource, haRule } from './machines/ha/steps';
import { vmItinerary, vmMove } from './machines/maintenance/steps';
import { nodeSettings, settingsClaim } from './machines/node-settings/steps';
import { templateBuild } from './machines/template/build';
import { imagePin } from './machines/template/presets';
import { keptDisks } from './machines/vm-pool/kept-disks';
import { poolVmReservation } from './machines/vm-pool/reservation';
import { hostKeyCheck, vmDisks, vmRestart } from './machines/vm-pool/vm-steps';
import { gatewayApiCrds } from './workloads/addons/gateway-api';
import { addonPreflight } from './workloads/addons/preflight';
import { ingressAddress, privateCaReady, webhookAnswers } from './workloads/addons/waits';
import { chartData, chartName } from './workloads/chart/lifetime';
import { chartNamespace } from './workloads/chart/namespace';
import { chartRevision } from './workloads/chart/revision';
import { accessAccounts, accessRoles } from './workloads/access/steps';
import { conditionMet } from './workloads/operator/condition';
import { schemaVersion } from './workloads/operator/custom-resources';
import { managerReady } from './workloads/operator/manager';
import { operatorNamespace } from './workloads/operator/namespace';
import { operatorPreflight } from './workloads/operator/preflight';
import { definitionsLedger, liveDefinitions } from './workloads/rabbitmq/definitions-steps';
import { rabbitMqPreflight } from './workloads/rabbitmq/preflight';
import { brokerPvc } from './workloads/rabbitmq/pvc';
import { brokersReady } from './workloads/rabbitmq/ready';
import { rollGate } from './workloads/rabbitmq/roll-gate';
import { importOwner, rancherAgent, rancherCluster, rancherLeftovers } from './workloads/rancher/steps';
import { defaultClass } from './workloads/storage/default-class';
import { volumesGone } from './workloads/storage/volumes-gone';

/** Every kind of step. The compiler refuses this table if lib/contracts/steps.ts has a kind that it lacks. */
const LIFECYCLES: Record<StepKind, Pick<Lifecycle<object>, 'kind'>> = {
  VmClaim: vmReservation,
  ImagePin: imagePin,
  TemplateBuild: templateBuild,
  MemberClaim: poolVmReservation,
  VmDisks: vmDisks,
  KeptDisks: keptDisks,
  VmRestart: vmRestart,
  Itinerary: vmItinerary,
  VmMove: vmMove,
  HostKey: hostKeyCheck,
  Firewall: nodeFirewall,
  SettingsClaim: settingsClaim,
  Settings: nodeSettings,
  HaRule: haRule,
  HaResource: haResource,

  Cluster: clusterAnchor,
  Charter: clusterInvariants,
  Release: releasePin,
  Crictl: crictlPin,
  Member: clusterMember(openDatastore),
  Reset: machineReset,
  SnapReset: snapReset,
  Ticket: bootstrapToken,
  Join: nodeJoin,
  PatchDownload: patchDownload,
  FirstPatch: firstPatch,
  Patch: nodePatch,
  Drain: nodeDrain(openDatastore),
  Reboot: nodeReboot,
  Node: nodeInService(openDatastore),
  Departure: nodeDeparture(openDatastore),
  Return: nodeReturn(openDatastore),
  ServingSwitch: servingSwitch,
  NodeAddresses: nodeAddresses,
  ServingCertificates: servingCertificates,
  Upload: snapshotUpload,
  RestoreStart: restoreStart,
  KeysBegin: keysBegin,
  KeysTrust: keysTrust,
  KeysSwitch: keysSwitch,
  KeysPods: keysPods,
  KeysCommit: keysCommit,
  KeysDrop: keysDrop,
  Keyring: keyring,
  EncryptionRead: encryptionRead,
  EncryptionRewrite: encryptionRewrite,
  AdminGrant: adminGrant,
  AdminRevocation: adminRevocation,
  Addons: clusterAddons,
  Ready: clusterReady,
  Connection: clusterConnection,

  Namespace: sharedNamespace,
  Reservation: nameReservation,
  ServedKinds: servedKinds,
  Volumes: volumesGone,
  DefaultClass: defaultClass,
  AddonPreflight: addonPreflight,
  GatewayApi: gatewayApiCrds,
  Webhook: webhookAnswers,
  PrivateCa: privateCaReady,
  IngressAddress: ingressAddress,
  Terms: rabbitMqPreflight,
  Claim: brokerPvc,
  Gate: rollGate,
  Ledger: definitionsLedger,
  Definitions: liveDefinitions,
  Brokers: brokersReady,
  RancherClaim: importOwner,
  RancherLeftovers: rancherLeftovers,
  RancherCluster: rancherCluster,
  RancherAgent: rancherAgent,
  OperatorTerms: operatorPreflight,
  OperatorNamespace: operatorNamespace,
  Manager: managerReady,
  Schema: schemaVersion,
  Condition: conditionMet,
  ChartNamespace: chartNamespace,
  ChartName: chartName,
  ChartRevision: chartRevision,
  ChartData: chartData,
  AccessAccounts: accessAccounts,
  AccessRoles: accessRoles,
};

/** Saved stacks refer to this file, this function and each kind by name, so none of them can be renamed or removed. */
export function providerOf(kind: string): pulumi.dynamic.ResourceProvider {
  exitWithEngine();
  if (kind === FROZEN) return frozenProvider;
  const lifecycle = Object.values(LIFECYCLES).find((candidate) => candidate.kind === kind);
  if (!lifecycle) throw new Error(`This version of proxmox-eksd doesn't know the resource kind "${kind}"; upgrade it`);
  return toProvider(withCurrentKubeconfig(lifecycle));
}

type AnyLifecycle = Lifecycle<Record<string, unknown>>;

/** A delete gets the saved kubeconfig, which may have expired or been rotated, so this swaps in the current one. */
function withCurrentKubeconfig(lifecycle: AnyLifecycle): AnyLifecycle {
  return {
    ...lifecycle,
    async delete(olds, id) {
      const renewed = typeof olds.kubeconfig === 'string' && { kubeconfig: currentKubeconfig(olds.kubeconfig) };
      await lifecycle.delete?.({ ...olds, ...renewed }, id);
    },
  };
}
