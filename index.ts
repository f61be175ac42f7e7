import './lib/pulumi/unofficial/late-serializer';
import * as pulumi from '@pulumi/pulumi';
import * as eksd from './components';
import { type ClusterStage, type OrderedEntry, readStackConfig, type StorageChoice } from './config';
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

type Options = pulumi.ComponentResourceOptions;
type Operator = (typeof config.operators)[number];

/** Leaves out the sections that the stack doesn't have. */
const resourcesAmong = (...sections: unknown[]): pulumi.Resource[] =>
  sections.flat().filter((section) => section instanceof pulumi.Resource);

const waitingFor = (...sections: unknown[]): Options => ({ dependsOn: resourcesAmong(...sections) });

function createRancher(settings: NonNullable<typeof config.rancher>, options: Options): eksd.RancherImport {
  const token = { token: secrets.rancherToken, tokenConfigKey: `${pulumi.getProject()}:rancherToken` };
  return new eksd.RancherImport('rancher', { ...settings, ...token, cluster }, options);
}

function createStorage({ type, options: settings }: StorageChoice, options: Options): eksd.Storage {
  const apiToken = secrets.proxmoxCsiToken ?? '';
  switch (type) {
    case 'local':
      return new eksd.LocalStorage('storage', { ...settings, cluster }, options);
    case 'proxmox-csi':
      return new eksd.ProxmoxCsiStorage('storage', { ...settings, cluster, mirrors, apiToken }, options);
    case 'aws-ebs':
      return new eksd.AwsEbsStorage('storage', { ...settings, cluster, mirrors }, options);
    case 'existing':
      return settings;
  }
}

function createRabbitMq(volumes: eksd.Storage, options: Options): eksd.RabbitMqHa {
  const { rabbitmqPassword: password, rabbitmqCookie: cookie, rabbitmqTlsKey: tlsKey } = secrets;
  const hidden = { password, cookie, tlsKey, secretConfig: config.rabbitmqSecretConfig };
  return new eksd.RabbitMqHa('rabbitmq', { ...config.rabbitmq, ...hidden, cluster, storage: volumes }, options);
}

function createChart(name: string, options: Options): eksd.HelmChart {
  const { after, first, ...settings } = config.charts?.[name] ?? {};
  const password = settings.login && secrets.password('chartPasswords', name);
  const secretValues = secrets.chartValues?.apply((all) => all[name] ?? {});
  const hidden = { password, secretValues, registryPasswords: secrets.registryPasswords };
  // A destroy of the cluster must work while it is dead, so it uninstalls a chart only if volumes would outlive it.
  const deletedWith = (config.storage?.type ?? 'local') === 'local' ? own?.cluster.anchor : undefined;
  return new eksd.HelmChart(name, { ...settings, ...hidden, cluster, mirrors }, { ...options, deletedWith });
}

const operatorNamed = (name: string): Operator => config.operators.find((one) => one.name === name) as Operator;

function createOperator(name: string, options: Options): eksd.KubernetesOperator {
  const { settings, hasLogin } = operatorNamed(name);
  const password = hasLogin ? secrets.password('operatorPasswords', name) : undefined;
  return new eksd.KubernetesOperator(name, { ...settings, cluster, mirrors, password }, options);
}

const entries = new Map<string, pulumi.Resource>();

/** Declares an entry of `charts` or `operators`, which waits for `sections` and for the entries that it names. */
function createEntry(entry: OrderedEntry, ...sections: unknown[]): pulumi.Resource {
  const options = waitingFor(...sections, ...entry.after.map((path) => entries.get(path)));
  const created = (entry.section === 'charts' ? createChart : createOperator)(entry.name, options);
  entries.set(entry.path, created);
  return created;
}

const own = config.clusterStage && createCluster(config.clusterStage);
const cluster = own?.cluster ?? findCluster();

const firstCharts = config.order.filter(({ first }) => first).map((entry) => createEntry(entry));
const rancher = config.rancher && createRancher(config.rancher, waitingFor(firstCharts));
// Rancher's webhook guards namespaces, so workloads must be deleted while its agent still runs.
const base = [...firstCharts, rancher];
const storage = config.storage && createStorage(config.storage, waitingFor(base));
const addons =
  config.addons && new eksd.ClusterAddons('addons', { ...config.addons, cluster, mirrors }, waitingFor(base));
const brokersNeedAddress = config.parsed.rabbitmq?.service.type === 'LoadBalancer';
const rabbitmq = config.rabbitmq && storage && createRabbitMq(storage, waitingFor(base, brokersNeedAddress && addons));
for (const entry of config.order.filter(({ first }) => !first)) {
  if (entry.section === 'charts') createEntry(entry, base, storage, addons, rabbitmq);
  else createEntry(entry, base, storage, operatorNamed(entry.name).afterAddons && addons);
}

const people = { users: config.access, oidc: config.clusterStage?.oidc };
const namespacesFrom = resourcesAmong(storage, addons, rabbitmq, [...entries.values()]);
const access =
  (people.users ?? people.oidc) &&
  new eksd.ClusterAccess('access', { ...people, cluster, namespacesFrom }, waitingFor(rancher));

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
