import execa from 'execa';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { publishGuestbook } from './support/guestbook';
import { RabbitMq } from './support/rabbitmq';
import { clusterInRancher } from './support/rancher';
import { note, proxmox, slow, Stack } from './support/stack';

const prod = new Stack('prod');
const cluster = new Cluster('prod', '192.168.30.100');

slow('`npm start -- prod`, with an operator added, makes the whole chain, and one destroy removes it', async () => {
  const { operators, secrets } = await publishGuestbook();
  await prod.reset({ workloads: true });
  prod.edit((config) => (config.operators = operators));
  await prod.setSecret('operatorPasswords', secrets.operatorPasswords);
  const before = await proxmox.inventory();

  let started = Date.now();
  await execa('npm', ['start', '--', 'prod'], { stdin: 'ignore' });
  note(`npm start took ${Math.round((Date.now() - started) / 1000)} s`);
  await prod.must('preview', '--refresh', '--expect-no-changes');
  await cluster.expectNodes('eksd-prod', ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02', 'worker-03']);
  const { rancherClusterId } = await prod.outputs();
  expect(await clusterInRancher(rancherClusterId)).toMatchObject({ name: 'eksd-prod', state: 'active' });
  expect(await new RabbitMq(prod, cluster).queues()).toEqual(['orders quorum 3', 'orders.failed quorum 3']);
  await cluster.kubectl('wait guestbook/guestbook-sample --for condition=Ready --timeout 0');
  const { rancherToken, registryPassword } = lab.readSecrets();
  expect(await prod.export()).not.toMatch(new RegExp(`${rancherToken}|${registryPassword}`));

  started = Date.now();
  await prod.destroy();
  note(`destroy took ${Math.round((Date.now() - started) / 1000)} s`);
  expect(await clusterInRancher(rancherClusterId)).toMatchObject({ code: 'NotFound' });
  const { vms, volumes } = await proxmox.inventory();
  expect([vms.length, volumes.length]).toEqual([before.vms.length, before.volumes.length]);
});
