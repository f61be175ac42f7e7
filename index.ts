import * as pulumi from '@pulumi/pulumi';
import * as eksd from './components';
import {
  type ClusterStage,
  type OperatorEntry,
  type OrderedEntry,
  readStackConfig,
  type StorageChoice,
} from './config';
import { guardPassphrase } from './config/passphrase';
import { keepSecret } from './config/secure-values';
import { tuneRuntime } from './lib/pulumi/unofficial/runtime';

tuneRuntime();
const config = readStackConfig();
guardPassphrase();
const conceal = keepSecret(config.secureTexts);
const { mirrors, secrets } = config;

interface OwnCluster {
  readonly cluster: eksd.NodeCluster;
  readonly machines: eksd.PoolNode[];
  readonly ssh: eksd.SshAccess;
  readonly issuer?: eksd.AwsIssuer;
}

function createCluster(stage: ClusterStage): OwnCluster {
  const proxmox = new eksd.ProxmoxConnection('proxmox', { ...stage.proxmox, apiToken: secrets.proxmoxApiToken });
  const { network, nodeSubnet, haPools, firewall } = stage;
  const { registryPasswords, proxyPassword, s3SecretAccessKey } = secrets;
  const site = { nodeSubnet, mirrors, registryPasswords, proxyPassword };
  const preload =
    stage.distribution === 'eks-distro' ? eksd.eksDistroPreload({ ...stage.cluster, ...site }) : undefined;
  const ssh = new eksd.SshAccess('ssh', { ...stage.ssh, bastionPrivateKey: secrets.bastionPrivateKey });
  const builders = { network, ssh, proxyPassword, preload };
  const template = new eksd.ProxmoxTemplate('template', { ...stage.template, ...builders, proxmox, mirrors });
  const machines = stage.pools.flatMap(
    (pool) =>
      new eksd.VmPool(pool.name, { ...pool.settings, network, ownNetwork: pool.settings.network, template, ssh }).nodes,
  );
  if (haPools) new eksd.ProxmoxHa('ha', { proxmox, nodes: machines.filter(({ pool }) => haPools.includes(pool)) });
  const guard = firewall && new eksd.NodeFirewall('firewall', { ...firewall, nodes: machines, mirrors, proxyPassword });
  const nodes = guard?.nodes ?? machines;
  const cluster =
    stage.distribution === 'microk8s'
      ? new eksd.MicroK8sCluster('cluster', { ...stage.cluster, ...site, nodes })
      : new eksd.EksDistroCluster('cluster', { ...stage.cluster, ...site, nodes, s3SecretAccessKey });
  const issuer =
    stage.awsIssuer && new eksd.AwsIssuer('issuer', { ...stage.awsIssuer, publicKey: cluster.serviceAccountPublicKey });
  return { cluster, machines, ssh, issuer };
}

function findCluster(): eksd.ExistingCluster {
  const kubeconfig =
    secrets.kubeconfig ??
    new pulumi.StackReference('cluster', { name: config.clusterStack }).requireOutput('kubeconfig');
  return new eksd.ExistingCluster('cluster', { kubeconfig });
}

function createStorage({ type, options }: StorageChoice, cluster: eksd.KubernetesCluster): eksd.Storage {
  const apiToken = secrets.proxmoxCsiToken ?? '';
  switch (type) {
    case 'local':
      return new eksd.LocalStorage('storage', { ...options, cluster }, afterImport);
    case 'proxmox-csi':
      return new eksd.ProxmoxCsiStorage('storage', { ...options, cluster, mirrors, apiToken }, afterImport);
    case 'aws-ebs':
      return new eksd.AwsEbsStorage('storage', { ...options, cluster, mirrors }, afterImport);
    case 'existing':
      return options;
  }
}

const entries = new Map<string, pulumi.Resource>();

/** Declares an entry of `charts` or `operators`. It waits for those of `sections` that the stack creates. */
function createEntry({ path, section, name, after }: OrderedEntry, sections: unknown[]): pulumi.Resource {
  const needs = [...sections, ...after.map((other) => entries.get(other))];
  const options = { dependsOn: needs.filter((need) => need instanceof pulumi.Resource) };
  const created = section === 'charts' ? createChart(name, options) : createOperator(name, options);
  entries.set(path, created);
  return created;
}

function createChart(name: string, options: pulumi.ComponentResourceOptions): eksd.HelmChart {
  const { after, first, ...settings } = config.charts?.[name] ?? {};
  const password = settings.login && secrets.password('chartPasswords', name);
  const secretValues = secrets.chartValues?.apply((all) => all[name] ?? {});
  const hidden = { password, secretValues, registryPasswords: secrets.registryPasswords };
  return new eksd.HelmChart(name, { ...settings, ...hidden, cluster, mirrors }, options);
}

function createOperator(name: string, options: pulumi.ComponentResourceOptions): eksd.KubernetesOperator {
  const { settings, hasLogin } = config.operators.find((operator) => operator.name === name) as OperatorEntry;
  const password = hasLogin ? secrets.password('operatorPasswords', name) : undefined;
  return new eksd.KubernetesOperator(name, { ...settings, cluster, mirrors, password }, options);
}

const own = config.clusterStage && createCluster(config.clusterStage);
const cluster = own?.cluster ?? findCluster();
const firsts = config.order.filter(({ first }) => first).map((entry) => createEntry(entry, []));
const token = { token: secrets.rancherToken, tokenConfigKey: `${pulumi.getProject()}:rancherToken` };
const rancher =
  config.rancher && new eksd.RancherImport('rancher', { ...config.rancher, ...token, cluster }, { dependsOn: firsts });
// Rancher's webhook guards namespaces, so workloads must be deleted while its agent still runs.
const afterImport = { dependsOn: rancher ? [...firsts, rancher] : firsts };
const storage = config.storage && createStorage(config.storage, cluster);
const addons = config.addons && new eksd.ClusterAddons('addons', { ...config.addons, cluster, mirrors }, afterImport);
const { rabbitmqPassword: password, rabbitmqCookie: cookie, rabbitmqTlsKey: tlsKey } = secrets;
const brokerSecrets = { password, cookie, tlsKey, secretConfig: config.rabbitmqSecretConfig };
const needsAddress = config.parsed.rabbitmq?.service.type === 'LoadBalancer';
const brokerOptions = pulumi.mergeOptions(afterImport, { dependsOn: needsAddress ? addons : undefined });
const rabbitmq =
  config.rabbitmq &&
  storage &&
  new eksd.RabbitMqHa('rabbitmq', { ...config.rabbitmq, cluster, storage, ...brokerSecrets }, brokerOptions);
for (const entry of config.order.filter(({ first }) => !first)) {
  const isChart = entry.section === 'charts';
  const afterAddons = isChart || config.operators.some((one) => one.name === entry.name && one.afterAddons);
  createEntry(entry, [...firsts, rancher, storage, afterAddons && addons, isChart && rabbitmq]);
}
const namespacesFrom = [storage, addons, rabbitmq, ...entries.values()].filter((one) => one instanceof pulumi.Resource);
const people = { users: config.access, oidc: config.clusterStage?.oidc };
const access =
  (people.users ?? people.oidc) &&
  new eksd.ClusterAccess('access', { ...people, cluster, namespacesFrom }, { dependsOn: rancher });

void eksd.refuseDataLoss({ allowDataLoss: config.allowDataLoss });

// The outputs are one object, since Pulumi warns about every named export that is undefined.
export = conceal({
  kubeconfig: cluster.kubeconfig,
  ...(own && {
    apiEndpoint: own.cluster.apiEndpoint,
    ...(own.cluster.apiLoadBalancer && { apiLoadBalancer: own.cluster.apiLoadBalancer }),
    sshPrivateKey: own.ssh.privateKey,
    ansibleInventory: eksd.ansibleInventory(own.machines),
    nodes: own.machines.map(({ name, address, role, pool, vmId, zone }) => ({ name, address, role, pool, vmId, zone })),
  }),
  ...(own?.issuer && { awsRoleArns: own.issuer.roleArns }),
  ...(access?.oidcKubeconfig && { oidcKubeconfig: access.oidcKubeconfig }),
  ...(rancher && { rancherClusterId: rancher.clusterId }),
  ...(addons?.ingressAddress && { ingressAddress: addons.ingressAddress }),
  ...(addons?.caCertificate && { ingressCaCertificate: addons.caCertificate }),
  ...(rabbitmq && { amqpUrl: rabbitmq.amqpUrl }),
  ...(rabbitmq && Object.keys(rabbitmq.apps).length > 0 && { rabbitmqApps: rabbitmq.apps }),
  ...(rabbitmq?.caCertificate && { rabbitmqCaCertificate: rabbitmq.caCertificate }),
});
