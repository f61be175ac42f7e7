import * as eksd from './components';
import { readStackConfig } from './config';

const config = readStackConfig();
const { network, mirrors, secrets } = config;

const proxmox = new eksd.ProxmoxConnection('proxmox', { ...config.proxmox, apiToken: secrets.proxmoxApiToken });
const template = new eksd.ProxmoxTemplate('template', { ...config.template, proxmox, mirrors });
const ssh = new eksd.SshAccess('ssh', { ...config.ssh, bastionPrivateKey: secrets.bastionPrivateKey });

const machines = config.pools.flatMap(
  ({ name, settings }) => new eksd.VmPool(name, { ...settings, network, template, ssh }).nodes,
);

const cluster = new eksd.EksDistroCluster('cluster', {
  ...config.cluster,
  nodes: machines,
  nodeSubnet: config.nodeSubnet,
  mirrors,
  registryPasswords: secrets.registryPasswords,
  proxyPassword: secrets.proxyPassword,
  s3SecretAccessKey: secrets.s3SecretAccessKey,
});

export const { kubeconfig, apiEndpoint } = cluster;
export const sshPrivateKey = ssh.privateKey;
export const ansibleInventory = eksd.ansibleInventory(machines);
export const nodes = machines.map(({ name, address, role, pool, vmId, zone }) => ({
  name,
  address,
  role,
  pool,
  vmId,
  zone,
}));
