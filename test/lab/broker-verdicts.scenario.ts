// The real broker judges what `validate` says of plugins, rabbitmq.conf, shovels and federation. The lab need not be up.
import { pluginsOf, rabbitMqConf } from '../../components/workloads/rabbitmq/conf';
import { rejectedConfig } from '../../components/workloads/rabbitmq/conf-keys';
import { FIRST_RELEASE } from '../../components/workloads/rabbitmq/plugins';
import { errorLines } from '../../components/workloads/rabbitmq/ready';
import { definitionsOf, rabbitMqRules } from '../../components/workloads/rabbitmq/rules';
import { rabbitMqSchema } from '../../components/workloads/rabbitmq/settings';
import { DEFAULT_RABBITMQ as version } from '../../lab/mirror/rabbitmq/recipes';
import { applyRules, readSettings } from '../../lib/schema/read';
import { BROKEN_CONFIG, type Route, unpackBroker } from './support/broker';
import { slow } from './support/stack';

jest.setTimeout(900_000);

const GIVEN = { hasPassword: false, hasTlsKey: false, hasOwnPod: false };
const ADMIN = { username: 'admin', password: 'ab'.repeat(32) };
const ALL = { configure: '.*', write: '.*', read: '.*' };

const settingsOf = (section: object) => readSettings('test', rabbitMqSchema, { version, replicas: 1, ...section });
const problemsOf = (section: object) => applyRules(rabbitMqRules(GIVEN), settingsOf(section));

/** The files that the component would give a broker, were it not for the problems. */
function filesOf(section: object) {
  const settings = settingsOf(section);
  return {
    'config/rabbitmq.conf': rabbitMqConf(settings),
    'config/enabled_plugins': `[${pluginsOf(settings).join(',')}].\n`,
    'conf.d/seed.conf': 'cluster_formation.k8s.seed_node = rabbit@localhost\n',
    'secret/definitions.json': definitionsOf(settings, GIVEN).render(ADMIN.password, 'seed'),
  };
}

let image: Awaited<ReturnType<typeof unpackBroker>>;
beforeAll(async () => (image = await unpackBroker(version)));
afterAll(() => image.remove());

async function failureOf(files: Record<string, string>) {
  const broker = await image.boot(files);
  await broker.stop();
  return broker.isUp ? 'it started' : broker.log();
}

test("the list of plugins is the broker's", async () => {
  const { stdout } = await image.run(filesOf({}), ['rabbitmq-plugins', 'list', '--minimal', '--silent']);
  expect(stdout.split('\n').sort()).toEqual([...FIRST_RELEASE.keys()].sort());
});

describe('rabbitmq.conf', () => {
  const SCHEMA = `Schema = cuttlefish_schema:files(filelib:wildcard("/opt/rabbitmq/plugins/*/priv/schema/*.schema"))`;
  const erlang = async (files: Record<string, string>, code: string) => {
    const program = `logger:set_primary_config(level, none), ${SCHEMA}, ${code}, halt().`;
    return (await image.run(files, ['erl', '-noshell', '-eval', program])).stdout.split('\n');
  };
  const refuses = (key: string, value: string) => [...rejectedConfig({ config: { [key]: value } }, version)].length > 0;

  test("every key of the broker's schemas is known", async () => {
    const print = '[io:format("~ts~n", [string:join(cuttlefish_mapping:variable(M), ".")]) || M <- element(2, Schema)]';
    const keys = await erlang({}, print);
    expect(keys.length).toBeGreaterThan(900);
    expect(keys.filter((key) => refuses(key.replace(/\$\w+/g, '1'), ''))).toEqual([]);
  });

  slow("a line is refused exactly if the broker's own parser rejects it", async () => {
    const lines = Object.entries({
      heartbeat: ['30', '+30', "'30'", '30s', '1.5', 'false'],
      heartbeet: ['30'],
      Heartbeat: ['30'],
      'ha-mode': ['all'],
      vm_memory_high_watermark: ['0.4'],
      'quorum_queue.snapshot_chunk_size': ['1000'],
      consumer_timeout: ['1800000', '30m', '0'],
      max_message_size: ['536870912', '536870913', '16MB'],
      channel_max_per_node: ['infinity', '100', 'none'],
      'disk_free_limit.absolute': ['2GB', '2Gi', '2gib', '2000000', '2 GB', '10%'],
      'disk_free_limit.relative': ['1.5', '2', 'half'],
      queue_index_embed_msgs_below: ['4096', '4KB', '4KiB'],
      'log.console.level': ['debug', 'DEBUG', 'warn'],
      'log.console.use_colors': ['on', 'true'],
      'log.exchange': ['true', 'on', 'yes', 'True'],
      cluster_partition_handling: ['autoheal', 'pause-minority'],
      'deprecated_features.permit.global_qos': ['true', '1'],
      'mqtt.allow_anonymous': ['false'],
      'auth_ldap.ssl_options.cacertfile': ['/etc/ssl/certs/ca-certificates.crt', './ca.pem', '/etc/rabbitmq/ca.pem'],
    }).flatMap(([key, values]) => values.map((value) => [key, value]));
    const files = Object.fromEntries(lines.map(([key, value], i) => [`${i}.conf`, `${key} = ${value}\n`]));
    const verdicts = await erlang(
      files,
      `[io:format("~p~n", [not is_list(catch cuttlefish_generator:map(Schema, cuttlefish_conf:file(
          "/etc/proxmox-eksd/" ++ integer_to_list(I) ++ ".conf")))]) || I <- lists:seq(0, ${lines.length - 1})]`,
    );
    expect(lines.map(([key, value]) => `${key} = ${value}: ${refuses(key, value)}`)).toEqual(
      lines.map(([key, value], i) => `${key} = ${value}: ${verdicts[i]}`),
    );
  });
});

slow('a broker that is given a misspelt plugin, or a size with a fraction, starts without either', async () => {
  const section = { plugins: ['shovell'], config: { 'disk_free_limit.absolute': '1.5GB' } };
  expect(problemsOf(section).map(({ path }) => path)).toEqual(['plugins[0]', 'config.disk_free_limit.absolute']);
  const broker = await image.boot(filesOf(section));
  await broker.stop();
  expect(broker.isUp).toBe(true);
  expect(broker.log()).not.toContain('* rabbitmq_shovel');
  expect(broker.log()).toContain('Disk free limit set to 50MB');
});

test('a fault that only the broker can find is in the lines that `up` shows', async () => {
  expect(problemsOf({ config: BROKEN_CONFIG })).toEqual([]);
  expect(errorLines(await failureOf(filesOf({ config: BROKEN_CONFIG })))).toContain('dhfile');
});

describe('what is refused stops the broker', () => {
  const delayed = { name: 'later', type: 'x-delayed-message', arguments: { 'x-delayed-type': 'direct' } };

  slow.each([
    [
      "an exchange whose plugin isn't in the image",
      { plugins: ['delayed_message_exchange'], definitions: { exchanges: [delayed] } },
      /x-delayed-message/,
    ],
    ['a misspelt key', { config: { heartbeet: 30 } }, /heartbeet/],
    ["a backend whose plugin isn't enabled", { config: { 'auth_backends.1': 'ldap' } }, /require plugins/],
  ])('%s', async (_, section, cause) => {
    expect(problemsOf(section)).toHaveLength(1);
    expect(await failureOf(filesOf(section))).toMatch(cause);
  });

  slow.each(['amqp://app:pass/word@mq.example', 'amqp://mq.example//', 'amqp://app:100%@mq.example'])(
    '%s',
    async (uri) => {
      const sectionWith = (given: string) => {
        const value = { 'src-uri': given, 'src-queue': 'a', 'dest-uri': 'amqp://', 'dest-queue': 'b' };
        return { plugins: ['shovel'], definitions: { parameters: [{ component: 'shovel', name: 's', value }] } };
      };
      expect(problemsOf(sectionWith(uri))).toHaveLength(1);
      const files = filesOf(sectionWith('amqp://stand-in'));
      files['secret/definitions.json'] = files['secret/definitions.json'].replace('amqp://stand-in', uri);
      expect(await failureOf(files)).toMatch(/not a valid URI/);
    },
  );
});

slow('a shovel or an upstream moves a message exactly if it is accepted, and so does each remedy', async () => {
  type Link = { uri: string; vhost?: string; protocol?: string; isUpstream?: boolean };
  const given: Link[] = [
    { uri: 'amqp://localhost' },
    { uri: 'amqp://guest:guest@127.0.0.1:5672/%2F' },
    { uri: 'amqp://guest@/shop', vhost: 'shop' },
    { uri: 'amqp://rabbitmq.rabbitmq.svc/shop', vhost: 'shop' },
    { uri: 'amqp://public:guest@localhost' },
    { uri: 'amqp://stranger:secret@localhost' },
    { uri: 'amqp://app:wrong@localhost' },
    { uri: 'amqp://app@localhost' },
    { uri: 'amqp://app:p%40ss@localhost/shop', vhost: 'shop' },
    { uri: 'amqp://app:p%40ss@localhost/' },
    { uri: 'amqp://app:p%40ss@localhost:5671' },
    { uri: 'amqp://admin:former@localhost' },
    { uri: 'amqp:///missing' },
    { uri: 'amqp://', protocol: 'local' },
    { uri: 'amqp://localhost', protocol: 'amqp10' },
    { uri: 'amqp://localhost/%2F', isUpstream: true },
    { uri: 'amqp://app:p%40ss@localhost/shop', vhost: 'shop', isUpstream: true },
    { uri: 'amqp://' },
    { uri: 'amqp://app@' },
    { uri: 'amqp://app@', protocol: 'local' },
    { uri: 'amqp://app:p%40ss@localhost' },
    { uri: `amqp://admin:${ADMIN.password}@rabbitmq.rabbitmq.svc:5672/shop`, vhost: 'shop' },
    { uri: 'amqp://app:p%40ss@', protocol: 'local' },
    { uri: 'amqp://app:p%40ss@localhost', protocol: 'amqp10' },
    { uri: 'amqp://app:p%40ss@localhost/%2F', isUpstream: true },
  ];

  const nameOf = (link: Link) => Object.values(link).join(' ');
  const idOf = (link: Link) => Buffer.from(nameOf(link)).toString('hex').slice(-200);
  const routeOf = (link: Link): Route => ({
    name: nameOf(link),
    from: { vhost: link.vhost ?? '/', [link.isUpstream ? 'exchange' : 'queue']: idOf(link) },
    to: { vhost: 'archive', queue: idOf(link) },
  });

  function entriesOf(link: Link) {
    const { uri, vhost = '/', protocol = 'amqp091' } = link;
    const name = idOf(link);
    const there = { vhost: 'archive', name };
    const queues = [{ vhost, name }, there].map((queue) => ({ ...queue, type: 'classic' }));
    if (link.isUpstream) {
      return {
        queues,
        exchanges: [{ vhost, name }, there].map((exchange) => ({ ...exchange, type: 'fanout' })),
        bindings: [{ vhost: 'archive', source: name, destination: name }],
        policies: [
          { ...there, pattern: `^${name}$`, 'apply-to': 'exchanges', definition: { 'federation-upstream': name } },
        ],
        parameters: [{ ...there, component: 'federation-upstream', value: { uri } }],
      };
    }
    const source = protocol === 'amqp10' ? { 'src-address': `/queues/${name}` } : { 'src-queue': name };
    const value = {
      'src-protocol': protocol,
      'src-uri': uri,
      ...source,
      'dest-uri': 'amqp:///archive',
      'dest-queue': name,
    };
    return { queues, parameters: [{ vhost, name, component: 'shovel', value }] };
  }

  function sectionOf(links: Link[]) {
    const logins = { guest: 'guest', public: 'guest', admin: 'former', app: 'p@ss' };
    const definitions = {
      users: Object.entries(logins).map(([name, password]) => ({ name, password })),
      permissions: Object.keys(logins).map((user) => ({ user, vhost: '/', ...ALL })),
    };
    for (const [section, entries] of links.flatMap((link) => Object.entries(entriesOf(link)))) {
      definitions[section] = [...(definitions[section] ?? []), ...entries];
    }
    return { plugins: ['shovel', 'federation'], config: { heartbeat: 30 }, definitions };
  }

  const faultOf = (link: Link) => problemsOf(sectionOf([link]))[0]?.message;
  const remedies = given.flatMap((link): Link[] => {
    const uri = /use (amqp:\/\/[^ ,]*)/.exec(faultOf(link) ?? '')?.[1];
    return uri ? [{ uri, ...(link.vhost && { vhost: link.vhost }), ...(link.isUpstream && { isUpstream: true }) }] : [];
  });
  const links = [...new Map([...given, ...remedies].map((link) => [nameOf(link), link])).values()];
  const accepted = links.filter((link) => !faultOf(link)).map(nameOf);
  expect(accepted).toEqual(expect.arrayContaining(remedies.map(nameOf)));
  expect([links.length - accepted.length, accepted.length]).toEqual([17, 11]);

  const broker = await image.boot(filesOf(sectionOf(links)));
  try {
    expect(broker.isUp || broker.log()).toBe(true);
    expect((await broker.workingRoutes(ADMIN, links.map(routeOf), accepted)).sort()).toEqual(accepted.sort());
    expect(broker.log()).toMatch(/user 'guest' - invalid credentials/);
  } finally {
    await broker.stop();
  }
});
