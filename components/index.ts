// Machines: VMs on Proxmox VE.
export type { Preload } from '../lib/contracts/preload';
export type { SshConnection } from '../lib/ssh/connection';
export { ansibleInventory } from './machines/ansible-inventory';
export { ProxmoxConnection, type ProxmoxConnectionArgs } from './machines/connection';
export { NodeFirewall, type NodeFirewallArgs } from './machines/firewall';
export { ProxmoxHa, type ProxmoxHaArgs } from './machines/ha';
export { NodeSettings, type NodeSettingsArgs } from './machines/node-settings';
export { SshAccess, type SshAccessArgs } from './machines/ssh-access';
export { ProxmoxTemplate, type ProxmoxTemplateArgs } from './machines/template';
export { VmPool, type VmPoolArgs } from './machines/vm-pool';
export type { PoolNode } from './machines/vm-pool/vm';

// Clusters: Kubernetes on any machines.
export type { KubernetesCluster } from '../lib/contracts/cluster';
export type { ClusterNode, Restart } from '../lib/contracts/node';
export { EksDistroCluster } from './clusters/eks-distro';
export type { EksDistroClusterArgs } from './clusters/eks-distro/args';
export { eksDistroPreload, type EksDistroPreloadArgs } from './clusters/eks-distro/preload';
export { ExistingCluster, type ExistingClusterArgs } from './clusters/existing';
export { MicroK8sCluster } from './clusters/microk8s';
export type { MicroK8sClusterArgs } from './clusters/microk8s/args';
export type { NodeCluster } from './clusters/shared';

// Workloads: what runs in any cluster.
export type { Storage } from '../lib/contracts/storage';
export { ClusterAccess, type ClusterAccessArgs } from './workloads/access';
export { ClusterAddons, type ClusterAddonsArgs } from './workloads/addons';
export type { AwsEbsStorageArgs } from './workloads/aws/ebs-args';
export { AwsEbsStorage } from './workloads/aws/ebs-storage';
export { AwsIssuer, type AwsIssuerArgs } from './workloads/aws/issuer';
export { awsPodIdentity, type AwsPodIdentity } from './workloads/aws/pod';
export { issuerUrl } from './workloads/aws/settings';
export { HelmChart, type HelmChartArgs } from './workloads/chart';
export { KubernetesOperator, type KubernetesOperatorArgs } from './workloads/operator';
export { RabbitMqHa, type RabbitMqHaArgs } from './workloads/rabbitmq';
export type { RabbitMqApp } from './workloads/rabbitmq/apps';
export type { Definitions } from './workloads/rabbitmq/definitions';
export { RancherImport, type RancherImportArgs } from './workloads/rancher';
export { LocalStorage, type LocalStorageArgs } from './workloads/storage/local';
export { ProxmoxCsiStorage, type ProxmoxCsiStorageArgs } from './workloads/storage/proxmox-csi';

// Shared by all three groups.
export type { MirrorsArgs } from '../lib/mirrors/settings';
export type { Transform } from '../lib/pulumi/transform';
export { type Problem, SettingsError } from '../lib/schema/problems';
export { vaultSecrets, type VaultSecretsArgs } from '../lib/vault';
export { refuseDataLoss } from './data-loss';
