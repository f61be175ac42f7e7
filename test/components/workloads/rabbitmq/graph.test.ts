import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as pulumi from '@pulumi/pulumi';
import * as eksd from '../../../../components';
import { throwawayCertificate } from '../../../lab/proxmox/fixture';
import { ancestors, declare } from '../../../support/program';
import { KUBECONFIG } from '../../../support/stack';

function program(args = {}) {
  const cluster = new eksd.ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
  return new eksd.RabbitMqHa('mq', { cluster, storage: new eksd.LocalStorage('storage', { cluster }), ...args });
}

const inputsOf = async (label: string, args: object) => (await declare(() => program(args))).get(label).inputs;

test('the URNs and the pod are pinned: a change deletes a resource, or restarts every broker', async () => {
  const declared = await declare(() => program({ tls: true }));
  const urns = [...declared.values()].map(({ urn }) => urn.split('::').slice(2).join('::'));
  expect(urns.filter((urn) => urn.includes('RabbitMqHa')).sort()).toMatchSnapshot();
  expect(declared.get('StatefulSet mq').inputs.spec).toMatchSnapshot();
  expect(declared.get('ConfigMap mq').inputs.data['rabbitmq.conf']).toMatchSnapshot();
});

test('a program that changes the pod may bring plugins of its own', async () => {
  const plugins = ['delayed_message_exchange'];
  await declare(() => expect(() => program({ plugins })).toThrow('the official image'));
  const { data } = await inputsOf('ConfigMap mq', { plugins, transform: { statefulSet: () => undefined } });
  expect(data.enabled_plugins).toContain('rabbitmq_delayed_message_exchange');
});

test('a destroy goes from the brokers to the claims, the wait for the volumes, the class and the driver', async () => {
  const declared = await declare(program);
  const order = [
    'Brokers mq',
    'StatefulSet mq',
    'Claim mq-2',
    'Volumes storage',
    'StorageClass storage',
    'Deployment storage',
  ];
  for (const [i, label] of order.slice(1).entries()) expect([...ancestors(declared, order[i])]).toContain(label);
});

test('nothing in the cluster changes before the preflight has passed, and protect covers all of it', async () => {
  const declared = await declare(() => program({ protect: true }));
  const own = [...declared.values()].filter(({ urn }) => /RabbitMqHa\$(?!tls)/.test(urn)).map(({ label }) => label);
  for (const label of own.filter((other) => other !== 'Terms mq'))
    expect([...ancestors(declared, label)]).toContain('Terms mq');
  expect(own.filter((label) => declared.get(label).request.protect)).toEqual(['Brokers mq']);
  expect([...ancestors(declared, 'Brokers mq'), 'Brokers mq']).toEqual(expect.arrayContaining(own));
});

test('the password, the cookie and the kubeconfig are secret wherever they go', async () => {
  let url;
  const secrets = { password: ' planted/p@ss\r\n', cookie: 'planted-cookie-0123456789' };
  const declared = await declare(() => (url = program(secrets).amqpUrl));
  const holders = [...declared.values()].flatMap(({ label, inputs = {}, secretInputs }) =>
    Object.keys(inputs)
      .filter((key) => JSON.stringify(inputs[key])?.includes('planted'))
      .map((key) => `${label} ${key} ${secretInputs.includes(key)}`),
  );
  expect(holders).toEqual(
    expect.arrayContaining(['Brokers mq password true', 'Secret mq stringData true', 'Claim mq-0 kubeconfig true']),
  );
  expect(holders.filter((holder) => holder.endsWith('false'))).toEqual([]);
  expect(await pulumi.isSecret(url)).toBe(true);
  expect(await url.promise()).toBe('amqp://admin:planted%2Fp%40ss@rabbitmq.rabbitmq.svc:5672/%2F');
});

test.each([
  [{ config: { heartbeat: 30 } }, true],
  [{ plugins: 'Shovel' }, true],
  [{ volume: '20G' }, false],
  [{ service: { type: 'loadbalancer' } }, true],
  [{ secretConfig: { cluster_name: 'hidden' } }, true],
  [{ service: { type: 'loadbalancer' }, tls: false, keepData: true, timeout: '1m' }, false],
  [{ memory: '2048 MB', cpu: 0.5, replicas: '3', tls: 'no' }, false],
])('%j rolls the brokers: %s', async (change, rolls) => {
  const [before, after] = [await inputsOf('Gate mq', {}), await inputsOf('Gate mq', change)];
  expect(after.revision !== before.revision).toBe(rolls);
});

test("a plugin's port is opened, and TLS closes the plain ones unless asked", async () => {
  const ports = async (args: object) =>
    (await inputsOf('Service mq', args)).spec.ports.map(({ name, port }) => `${name} ${port}`);
  expect(await ports({ plugins: ['mqtt'] })).toEqual(['amqp 5672', 'mqtt 1883', 'management 15672']);
  expect(await ports({ plugins: ['mqtt'], tls: true })).toEqual([
    'amqps 5671',
    'mqtt-tls 8883',
    'management-tls 15671',
  ]);
  expect(await ports({ tls: { allowPlain: true } })).toEqual([
    'amqps 5671',
    'amqp 5672',
    'management-tls 15671',
    'management 15672',
  ]);
});

test('a given certificate is served, however its file was saved, and none is generated', async () => {
  const { cert, key } = await throwawayCertificate();
  const folder = mkdtempSync(join(tmpdir(), 'certificate-'));
  const certFile = join(folder, 'tls.crt');
  writeFileSync(certFile, `\uFEFFOurs\n${cert}`.replaceAll('\n', '\r\n'));
  const declared = await declare(() => program({ tls: { certFile }, tlsKey: key })).finally(() =>
    rmSync(folder, { recursive: true }),
  );
  expect(declared.get('Secret mq').inputs.stringData.value).toMatchObject({
    'tls.crt': `${cert}\n`,
    'tls.key': key.trim(),
  });
  expect([...declared.keys()].filter((label) => label.includes('Cert'))).toEqual([]);
  expect(declared.get('ConfigMap mq').inputs.data['rabbitmq.conf']).not.toContain('cacertfile');
});

test.each([
  [{ type: 'NodePort' }, ['amqps'], ['management-tls']],
  [{ type: 'LoadBalancer', management: true }, ['amqps', 'management-tls'], undefined],
  [{ type: 'NodePort', nodePorts: { 'management-tls': 31671 } }, ['amqps', 'management-tls'], undefined],
])('a Service with %j publishes %j', async (service, published, inner) => {
  const declared = await declare(() => program({ service }));
  const portsOf = (label: string) => declared.get(label)?.inputs.spec.ports.map(({ name }) => name);
  expect([portsOf('Service mq'), portsOf('Service mq-management')]).toEqual([published, inner]);
});
