import * as pulumi from '@pulumi/pulumi';
import { readStackConfig } from '../../config';
import { example } from '../support/stack';

const SDKS = ['@pulumi/kubernetes', '@pulumi/command', '@pulumi/tls', '@muhlba91/pulumi-proxmoxve'];

async function read(sections: object) {
  await pulumi.runtime.setMocks({} as pulumi.runtime.Mocks, 'proxmox-eksd', 'test', true, 'acme');
  const entries = Object.entries(sections).map(([key, value]) => [`proxmox-eksd:${key}`, JSON.stringify(value)]);
  pulumi.runtime.setAllConfig(Object.fromEntries(entries));
  return readStackConfig();
}

afterEach(() => {
  delete process.env.PULUMI_CONFIG_SECRET_KEYS;
  jest.restoreAllMocks();
});

test("a secure value stays out of the brokers' plain config, though its key and its spaces are corrected", async () => {
  process.env.PULUMI_CONFIG_SECRET_KEYS = '["proxmox-eksd:RabbitMQ"]';
  const config = await read({
    clusterStack: 'site',
    RabbitMQ: { Config: { cluster_name: ' planted\n', heartbeat: 30 } },
  });
  expect(config.rabbitmq.config).toEqual({ heartbeat: '30' });
  expect(await pulumi.isSecret(config.rabbitmqSecretConfig.cluster_name)).toBe(true);
});

test('the program logs the warnings of its config', async () => {
  const warn = jest.spyOn(pulumi.log, 'warn').mockResolvedValue();
  await read({ ...example(), rabbitmq: { service: { type: 'LoadBalancer' } } });
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/^rabbitmq.service.type: is LoadBalancer/)]]);
});

test("checking a stack loads no provider's SDK", () => {
  const loaded = [];
  for (const name of SDKS) jest.doMock(name, () => loaded.push(name));
  jest.doMock('@pulumi/pulumi', () => pulumi);
  jest.isolateModules(() => jest.requireActual('../../config/tooling').checkStack('It', example()));
  expect(loaded).toEqual([]);
});
