// A user's program, written against the release's manual. It is never run: `npm run lint` checks its types.
import type * as pulumi from '@pulumi/pulumi';
import * as eksd from 'proxmox-eksd';
import * as automation from 'proxmox-eksd/automation';

export type {
  AwsEbsStorageArgs,
  AwsIssuerArgs,
  AwsPodIdentity,
  ClusterNode,
  Definitions,
  EksDistroClusterArgs,
  EksDistroPreloadArgs,
  ExistingClusterArgs,
  KubernetesCluster,
  KubernetesOperatorArgs,
  LocalStorageArgs,
  MicroK8sClusterArgs,
  MirrorsArgs,
  NodeCluster,
  NodeFirewallArgs,
  PoolNode,
  Preload,
  Problem,
  ProxmoxConnectionArgs,
  ProxmoxCsiStorageArgs,
  ProxmoxHaArgs,
  ProxmoxTemplateArgs,
  RabbitMqHaArgs,
  RancherImportArgs,
  Restart,
  SshAccessArgs,
  SshConnection,
  Storage,
  Transform,
  VaultSecretsArgs,
  VmPoolArgs,
} from 'proxmox-eksd';
export type {
  Artifacts,
  ArtifactsOptions,
  Backup,
  CallOptions,
  Diagnosis,
  Failure,
  NewNode,
  Plan,
  PreviewOptions,
  Problem as ClientProblem,
  Progress,
  RunOptions,
  RunResult,
  Snapshot,
  StackClientOptions,
  StackConfig,
  StackEdit,
  StackNode,
  StackOutputs,
  Status,
} from 'proxmox-eksd/automation';

export function program(secret: pulumi.Output<string>): pulumi.Input<unknown>[] {
  const mirrors = { artifacts: 'https://mirror.example.net' };
  const network = { subnet: '192.168.30.0/24', gateway: '192.168.30.1' };
  const site = {
    nodeSubnet: network.subnet,
    mirrors,
    registryPasswords: secret.apply((password) => ({ 'docker.io': password })),
    proxyPassword: secret,
  };
  const settings = { release: '1-36-7', vip: '192.168.30.100', ...site };

  const proxmox = new eksd.ProxmoxConnection('proxmox', {
    endpoint: 'https://pve.example.net:8006',
    hosts: ['pve-01'],
    datastore: 'local-lvm',
    apiToken: secret,
  });
  const ssh = new eksd.SshAccess('ssh', { bastionPrivateKey: secret });
  const preload = eksd.eksDistroPreload(settings);
  const template = new eksd.ProxmoxTemplate('template', {
    proxmox,
    image: 'debian-13',
    mirrors,
    network,
    ssh,
    preload,
    transform: { vm: (args) => void (args.bios = 'ovmf') },
  });
  const pool = new eksd.VmPool('cp', {
    template,
    ssh,
    network,
    namePrefix: 'demo',
    role: 'control-plane',
    count: 3,
    firstAddress: '192.168.30.101',
    firstVmId: 401,
    transform: { vm: (args, options, name) => void (options.protect = args.name === name) },
  });
  new eksd.ProxmoxHa('ha', { proxmox, nodes: pool.nodes });
  const metal: eksd.ClusterNode = {
    name: 'metal-01',
    address: '192.168.30.21',
    role: 'worker',
    zone: 'rack-1',
    connection: { host: '192.168.30.21', user: 'ops', privateKey: secret },
  };
  const { nodes } = new eksd.NodeFirewall('firewall', {
    nodes: [...pool.nodes, metal],
    ssh: ['192.168.30.0/24'],
    clusterRanges: ['10.244.0.0/16'],
    apiPort: 6443,
    mirrors,
    proxyPassword: secret,
  });

  const cluster = new eksd.EksDistroCluster('demo', {
    ...settings,
    nodes,
    s3SecretAccessKey: secret,
    transform: { cilium: (args) => void (args.timeout = 60) },
  });
  const micro = new eksd.MicroK8sCluster('micro', { ...site, nodes, channel: '1.36/stable', vip: '192.168.30.220' });
  const existing = new eksd.ExistingCluster('existing', { kubeconfig: secret });
  const bucket = { bucket: 'issuer', region: 'eu-central-1' };
  const issuer = new eksd.AwsIssuer('issuer', { ...bucket, publicKey: cluster.serviceAccountPublicKey });

  const storage = new eksd.LocalStorage('local', { cluster: micro, className: 'local' });
  const csi = new eksd.ProxmoxCsiStorage('csi', {
    cluster,
    datastore: 'ceph',
    apiToken: secret,
    mirrors,
    transform: { release: (args) => void (args.timeout = 60) },
  });
  const ebs = new eksd.AwsEbsStorage('ebs', {
    cluster: existing,
    region: 'eu-central-1',
    issuer: eksd.issuerUrl(bucket),
    mirrors,
    transform: { driver: (args) => void (args.timeout = 60) },
  });
  const rabbitmq = new eksd.RabbitMqHa('mq', {
    cluster,
    storage,
    password: secret,
    cookie: secret,
    tlsKey: secret,
    definitions: { queues: [{ name: 'orders', vhost: '/' }] },
    transform: { statefulSet: (args) => void args.spec, service: (args) => void args.spec },
  });
  const rancher = new eksd.RancherImport('rancher', {
    cluster,
    url: 'https://rancher.example.net',
    name: 'demo',
    token: secret,
    tokenConfigKey: 'own:token',
  });
  new eksd.KubernetesOperator('books', {
    cluster,
    manifest: 'install.yaml',
    password: secret,
    providedGroups: ['cert-manager.io'],
    transform: { object: (object) => void object.kind },
  });
  const vault = eksd.vaultSecrets({
    token: secret,
    secretId: secret,
    secrets: { own: { path: 'infra/own', field: ['token'] } },
  });

  return [
    [proxmox.provider, template.vms, ssh.privateKey, ssh.publicKey, eksd.ansibleInventory(pool.nodes), vault.own],
    [cluster.kubeconfig, cluster.provider, cluster.apiEndpoint, cluster.caCertificate, existing.provider],
    [issuer.url, issuer.providerArn, issuer.roleArns, csi.className, ebs.roleArn, ebs.providerArn, rancher.clusterId],
    [rabbitmq.amqpUrl, rabbitmq.managementUrl, rabbitmq.username, rabbitmq.password, rabbitmq.caCertificate],
    [rabbitmq.service],
  ];
}

export async function service(): Promise<unknown[]> {
  const client = new automation.StackClient({ stack: 'prod', dir: '.', env: { PULUMI_BACKEND_URL: 's3://state' } });
  const { plan, edits } = await client.scale('worker', 5, {
    approve: ({ outcome }) => outcome !== 'destructive',
    onProgress: ({ kind, message }) => console.log(kind, message),
    signal: AbortSignal.timeout(60_000),
  });
  await client.addNode('worker', { name: 'extra', address: '192.168.30.120', vmId: 420, host: 'pve-01' });
  for (const snapshot of [{ s3: 'a.db' }, { node: 'a.db' }, { file: 'a.db' }]) await client.restore(snapshot);
  const { node, snapshot } = await client.backup();
  return [
    [node, snapshot, edits.map(({ file, path, before, after, diff }) => [file, path, before, after, diff])],
    plan.stages.flatMap(({ nodes }) =>
      nodes.map(({ name, action, drained, restarted }) => [name, action, drained, restarted]),
    ),
    plan.quorum.map(({ service, verdict, reason }) => [service, verdict, reason]),
    plan.hosts.map(({ host, before, after }) => [host, before.cores, after.memoryGiB, after.diskGiB]),
    plan.resources.map(({ operation, type, name, properties }) => [operation, type, name, properties]),
    (await client.outputs()).nodes?.map(({ name, address, role, pool, vmId, zone }) => [
      name,
      address,
      role,
      pool,
      vmId,
      zone,
    ]),
    [(await automation.doctor(client)).healthy, (await automation.status(client)).healthy],
    [(await automation.artifacts(client, { upstream: true })).complete],
  ];
}
