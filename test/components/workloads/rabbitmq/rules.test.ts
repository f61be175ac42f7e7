// test/lab/broker-verdicts.scenario.ts has the real broker confirm these verdicts.
import { uncheckedKeys } from '../../../../components/workloads/rabbitmq/conf-keys';
import { definitionsOf, rabbitMqRules } from '../../../../components/workloads/rabbitmq/rules';
import { rabbitMqSchema } from '../../../../components/workloads/rabbitmq/settings';
import { applyRules, readSettings } from '../../../../lib/schema/read';

const GIVEN = { hasPassword: false, hasTlsKey: false, hasOwnPod: false };
const settingsOf = (section: object) => readSettings('test', rabbitMqSchema, section);

function expectProblem(section: object, expected?: string) {
  const found = applyRules(rabbitMqRules(GIVEN), settingsOf(section)).map(({ path, message }) => `${path}: ${message}`);
  expect(found).toEqual(expected ? [expect.stringContaining(expected)] : []);
  expect(found.join()).not.toContain('planted');
}

const delayed = { exchanges: [{ name: 'x', type: 'x-delayed-message', arguments: { 'x-delayed-type': 'direct' } }] };

test.each([
  [{ plugins: ['shovell'] }, 'did you mean rabbitmq_shovel?'],
  [{ plugins: ['mqtt', 'ldap'] }, 'plugins[1]: is "rabbitmq_ldap", which the official image of RabbitMQ'],
  [{ plugins: ['delayed_message_exchange'], definitions: delayed }, 'build an image that has it'],
  [{ plugins: ['lvc_exchange'], image: 'docker.io/library/rabbitmq' }, 'lacks'],
  [{ plugins: ['queue_federation'], version: '4.1.3' }, 'raise version to 4.2.0'],
  [{ definitions: delayed }, 'rabbitmq_delayed_message_exchange, which the official image lacks'],
  [{ plugins: ['delayed_message_exchange'], definitions: delayed, image: 'registry.example/rabbitmq' }, undefined],
  [{ plugins: ['something_new'], version: '9.0.0' }, undefined],
  [{ config: { heartbeet: 30 } }, 'config.heartbeet: is not a key of rabbitmq.conf; did you mean "heartbeat"?'],
  [{ config: { 'log-console-level': 'info' } }, 'did you mean "log.console.level"?'],
  [{ config: { disk_free_limit: '2GB' } }, '"disk_free_limit.absolute"'],
  [{ config: { 'ha-mode': 'all' }, version: '4.2.5' }, 'is not a key of rabbitmq.conf in RabbitMQ 4.2.5'],
  [{ config: { 'log.user.level': 'info' }, version: '4.2.5' }, 'raise version'],
  [{ config: { consumer_timeout: 'planted' } }, 'use a whole number from 1'],
  [{ config: { 'log.console.level': 'warn' } }, 'use debug or info'],
  [{ config: { 'auth_backends.1': 'oauth' } }, 'needs the plugin rabbitmq_auth_backend_oauth2'],
  [{ config: { 'listeners.tcp.default': 'planted' } }, 'is set by the component'],
  [{ config: { heartbeat: '$(HEARTBEAT)', 'deprecated_features.permit.global_qos': true } }, undefined],
  [{ config: { 'own.key': 1, heartbeet: 1 }, image: 'registry.example/rabbitmq' }, undefined],
])('%j: %s', (section, expected) => expectProblem(section, expected));

test('an unknown key of a version that is newer than the list passes, and is named', () => {
  expectProblem({ version: '9.0.0', config: { 'something.new': 1 } });
  expect(uncheckedKeys(['something.new', 'heartbeat'], '9.0.0')).toEqual(['something.new']);
});

describe("a shovel's source", () => {
  function sectionWith(uri: string | string[], { protocol = 'amqp091', ...more }: any = {}) {
    const source = protocol === 'amqp10' ? { 'src-address': '/queues/a' } : { 'src-queue': 'a' };
    const value = { 'src-protocol': protocol, 'src-uri': uri, ...source, 'dest-uri': 'amqp://', 'dest-queue': 'b' };
    const users = Object.entries({ guest: 'guest', public: 'guest', app: 'planted@' });
    const definitions = {
      users: users.map(([name, password]) => ({ name, password })),
      permissions: [{ user: 'app', configure: '.*', write: '.*', read: '.*' }],
      parameters: [{ component: 'shovel', name: 'mover', value }],
    };
    return { plugins: ['shovel'], vhosts: ['shop'], definitions, ...more };
  }

  const LDAP = { plugins: ['shovel', 'auth_backend_ldap'], config: { 'auth_backends.1': 'ldap' } };

  test.each<[string | string[], object, string?]>([
    [
      'amqp://localhost',
      {},
      '"mover" logs in as guest, as its URI names no user, and these brokers have no guest; use amqp://,',
    ],
    ['amqp://guest:planted@rabbitmq.rabbitmq.svc/shop', {}, 'use amqp:///shop, a direct connection'],
    [['amqp://mq.example', 'amqp://[::1]'], {}, 'src-uri[1]: '],
    ['amqp://', { protocol: 'local' }, 'use amqp:// with the protocol amqp091'],
    ['amqp://app:planted%40@', { protocol: 'local', version: '4.1.3' }, 'needs RabbitMQ 4.2'],
    ['amqp://', { protocol: 'amqp10' }, 'needs a host'],
    ['amqp://public:guest@localhost', {}, 'who is dropped'],
    ['amqp://planted:planted@localhost', {}, 'not among the users'],
    ['amqp://app:planted@localhost', {}, "a password that is not that user's"],
    ['amqp://app:planted%40@localhost/shop', {}, 'has no permission in "shop"'],
    ['amqp://app:planted%40@localhost/', {}, 'vhost "", which does not exist'],
    ['amqp://app:planted%40@localhost', { tls: true }, 'port 5672 of these brokers, which tls leaves closed'],
    ['amqp://admin:planted@localhost', {}, 'whose password the stack generates'],
    ['amqps://localhost?auth_mechanism=external', { tls: true }, 'needs the plugin rabbitmq_auth_mechanism_ssl'],
    ['amqp://app:planted/1@mq.example', {}, 'write @ as %40, / as %2F'],
    ['amqp://app:planted@@mq.example', {}, 'write @ as %40'],
    ['amqp://app:planted%40@localhost', {}, undefined],
    ['amqp:///shop', {}, undefined],
    ['amqp://guest:guest@mq.example/other', {}, undefined],
    ['amqp://stranger:planted@localhost', LDAP, undefined],
  ])('%j with %j: %s', (uri, more, expected) => expectProblem(sectionWith(uri, more), expected));

  test("that logs in as the admin is left to be compared with the admin's secret", () => {
    const settings = settingsOf(sectionWith('amqp://admin:planted@localhost'));
    const { problems, adminLogins } = definitionsOf(settings, { ...GIVEN, hasPassword: true });
    expect([problems, adminLogins.map(({ password }) => password)]).toEqual([[], ['planted']]);
  });
});
