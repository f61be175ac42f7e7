// The team example, with the add-ons' real charts and programs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { RabbitMq } from './support/rabbitmq';
import { leftovers, note, slow, Stack } from './support/stack';

const folder = process.env.ADDONS_FOLDER;
const scenario = folder ? slow : test.skip;
if (!folder) note("Skipped: ADDONS_FOLDER must name a folder with the add-ons' charts; see docs/lab.md#the-add-ons.");

const HOST = 'shop.example.net';
const stack = new Stack('handover', 'team');
const cluster = new Cluster('handover', '192.168.30.30');
const rabbitMq = new RabbitMq(stack, cluster);
const caFile = join(lab.paths.stateDir, 'handover-ca.pem');
let address: string;

/** Calls a URL at the ingress's address, and trusts only the stack's CA. */
async function curl(url: string, ...args: string[]) {
  const options = ['--silent', '--show-error', '--fail', '--max-time', '20', '--cacert', caFile];
  return (await lab.exec(['curl', ...options, '--connect-to', `::${address}:`, ...args, url])).stdout;
}

const shop = (...args: string[]) => curl(`https://${HOST}/`, ...args);
const answers = (request: Promise<string>) => request.then(() => true).catch(() => false);
const shopPods = async () => (await cluster.get('pods --namespace shop --selector app=shop')).items;

scenario('one run builds the cluster, its add-ons, RabbitMQ and the app', async () => {
  await lab.publishFolder(folder);
  await stack.reset({ workloads: true });
  stack.edit((config) => {
    config.pools.cp.count = 1;
    config.pools.worker.count = 1;
    config.rabbitmq.replicas = 1;
  });
  await stack.up();

  const { ingressAddress, ingressCaCertificate } = await stack.outputs();
  expect(ingressAddress).toBe('192.168.30.200');
  address = ingressAddress;
  writeFileSync(caFile, ingressCaCertificate);
});

scenario("the app answers over HTTPS, with a certificate from the stack's CA", async () => {
  await lab.waitUntil('the app answers', 60, () => answers(shop()));
  await expect(shop('--cacert', lab.paths.caFile)).rejects.toMatchObject({ exitCode: 60 });
});

scenario('it publishes to RabbitMQ as a user of its own', async () => {
  expect(await shop('--data', 'one hat')).toBe('one hat');
  expect(await rabbitMq.ctl('list_user_permissions orders')).toMatchObject([{ vhost: 'shop' }]);
  await lab.waitUntil('the queue has the order', 60, async () => {
    const [queue] = await rabbitMq.ctl('list_queues --vhost shop name messages');
    return queue.name === 'orders' && queue.messages === 1;
  });
});

scenario('its claim gets the default class, and keeps the file when the pods are deleted', async () => {
  const [{ metadata: storageClass }] = (await cluster.get('storageclasses')).items;
  expect((await cluster.get('pvc shop --namespace shop')).spec.storageClassName).toBe(storageClass.name);
  await cluster.kubectl('delete pods --namespace shop --selector app=shop');
  await lab.waitUntil('a new pod answers', 120, () => answers(shop()));
  expect(await shop()).toBe('one hat');
});

scenario("an HTTPRoute reaches it through Traefik's Gateway", async () => {
  await cluster.apply({
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    metadata: { name: 'shop', namespace: 'shop' },
    spec: {
      parentRefs: [{ name: 'traefik-gateway', namespace: 'traefik' }],
      hostnames: ['route.example.net'],
      rules: [{ backendRefs: [{ name: 'shop', port: 80 }] }],
    },
  });
  await lab.waitUntil('the route answers', 60, () => answers(curl('http://route.example.net/')));
  expect(await curl('http://route.example.net/')).toBe('one hat');
});

scenario("metrics-server reports every node, and checks the kubelets' certificates", async () => {
  const top = await cluster.read('top nodes --no-headers');
  expect(top.split('\n')).toEqual([
    expect.stringMatching(/^eksd-team-cp-01 +\d+m /),
    expect.stringMatching(/^eksd-team-worker-01 +\d+m /),
  ]);
  const { spec } = await cluster.get('deployment metrics-server --namespace kube-system');
  expect(spec.template.spec.containers[0].args.join()).not.toContain('insecure');
});

scenario('under load, the HorizontalPodAutoscaler adds pods', async () => {
  expect(await shopPods()).toHaveLength(1);
  await lab.waitUntil('the app has three ready pods', 300, async () => {
    await curl(`https://${HOST}/?[1-500]`);
    return (await cluster.get('deployment shop --namespace shop')).status.readyReplicas === 3;
  });
});

scenario('nothing is left to do, even after a refresh', async () => {
  expect(await stack.plan('--refresh')).toEqual([]);
});

scenario('one destroy removes it all', async () => {
  await stack.destroy();
  expect(await leftovers()).toEqual([]);
  expect(JSON.parse(await stack.export()).deployment.resources ?? []).toEqual([]);
});
