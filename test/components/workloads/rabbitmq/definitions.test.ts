import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { type Definitions, prepareDefinitions } from '../../../../components/workloads/rabbitmq/definitions';
import { PROPERTY } from '../../../support/stack';

const CONTEXT = { replicas: 3, version: '4.3.5', plugins: [], username: 'ops', vhosts: [] };
const SECRET = 'hunter2';
const ALL = { configure: '.*', write: '.*', read: '.*' };
const withData = process.env.REFERENCE_DATA ? test : test.skip;

const folder = mkdtempSync(join(tmpdir(), 'definitions-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content: string | Buffer): string {
  const file = join(folder, 'definitions.json');
  writeFileSync(file, content);
  return file;
}

const prepare = (source: any, more = {}) => prepareDefinitions(source, { ...CONTEXT, ...more });
const problems = (source: any, more = {}) => prepare(source, more).problems.map((p) => `${p.path}: ${p.message}`);

function accepted(source: any, more = {}) {
  const prepared = prepare(source, more);
  expect(prepared.problems).toEqual([]);
  const text = prepared.render('admin password', 'ab12', false);
  return { ...prepared, text, json: JSON.parse(text), told: prepared.changes.join('\n') };
}

function hashOf(password: string, algorithm = 'sha256', salt = Buffer.from('908dc60a', 'hex')): string {
  return Buffer.concat([salt, createHash(algorithm).update(salt).update(password).digest()]).toString('base64');
}

const logsIn = ({ password_hash: hash }: any, password: string) =>
  hash === hashOf(password, 'sha256', Buffer.from(hash, 'base64').subarray(0, 4));

const queue = (args: object, more = {}) => ({ queues: [{ name: 'q', arguments: args, ...more }] });
const policy = (definition: object, more = {}) => ({ policies: [{ name: 'p', pattern: '.*', definition, ...more }] });
const parameter = (component: string, value: unknown) => ({ parameters: [{ component, name: 'n', value }] });
const binding = (more: object) => ({ ...queue({}), bindings: [{ source: 'amq.topic', destination: 'q', ...more }] });

describe('users and vhosts', () => {
  test('the admin may do everything on every vhost, declared or not', () => {
    const source: Definitions = { vhosts: [{ name: 'a' }], queues: [{ name: 'q', vhost: 'b' }] };
    const { json, vhosts, changes } = accepted(source, { vhosts: ['extra', 'a'] });
    expect(vhosts).toEqual(['/', 'extra', 'a', 'b']);
    expect(json.permissions).toEqual(vhosts.map((vhost) => ({ user: 'ops', vhost, ...ALL })));
    expect(json.users).toMatchObject([{ name: 'ops', tags: ['administrator'] }]);
    expect(changes).toEqual(['added a vhost that is used but not declared: "b"']);
    expect(accepted(undefined)).toMatchObject({ vhosts: ['/'], changes: [], queues: [] });
  });

  test('passwords are hashed as RabbitMQ does, with salts that only the seed changes', () => {
    expect(hashOf('test12')).toBe('kI3GCqW5JLMJa4iX1lo7X4D6XbYqlLgxIs30+P6tENUV2POR');
    const { json, text, render } = accepted({ users: [{ name: 'app', password: `${SECRET}é` }] });
    expect([logsIn(json.users[0], 'admin password'), logsIn(json.users[1], `${SECRET}é`)]).toEqual([true, true]);
    expect(text).not.toContain(SECRET);
    expect(render('admin password', 'ab12', false)).toBe(text);
    expect(render('admin password', 'cd34', false)).not.toBe(text);
  });

  test.each([
    { name: 'guest', password_hash: hashOf('guest') },
    { name: 'guest', password: SECRET },
    { name: 'renamed', password_hash: hashOf('guest', 'md5') },
    { name: 'renamed', password: 'guest' },
  ])('a public login is dropped with its permissions (%#)', (user) => {
    const grant = { user: user.name, write: '.*', read: '.*' };
    const permissions = { permissions: [{ ...grant, ...ALL }], topic_permissions: [{ ...grant, exchange: 'x' }] };
    const { text, told } = accepted({ users: [user], ...permissions });
    expect(text).not.toContain(user.name);
    expect(told).toMatch(/^dropped .*public default/);
  });

  test('the admin replaces a user of its name', () => {
    const permissions = [{ user: 'ops', configure: '', write: '', read: '' }];
    const { text, told } = accepted({ users: [{ name: 'ops', password: SECRET }], permissions });
    expect(text).toBe(accepted(undefined).text);
    expect(told).toContain('replaced a user');
  });

  test('an MD5 hash from an old export still logs in', () => {
    const users = [{ name: 'old', password_hash: hashOf(SECRET, 'md5'), tags: 'Management, own' }];
    expect(accepted({ rabbit_version: '3.5.7', users }).json.users[1]).toEqual({
      ...users[0],
      hashing_algorithm: 'rabbit_password_hashing_md5',
      tags: ['management', 'own'],
    });
  });

  test('the export of one vhost goes back to that vhost, or to / if it does not say', () => {
    const exported = { rabbit_version: '4.1.4', ...binding({}) };
    expect(accepted({ ...exported, original_vhost_name: 'shop' }).json.bindings[0].vhost).toBe('shop');
    expect(accepted(exported).told).toContain('put in vhost "/"');
  });
});

describe('queues', () => {
  const exported = { rabbit_version: '4.1.4' };
  const classic = { 'x-queue-type': 'classic' };

  test.each<[string, object, string]>([
    ['untyped', queue({}), 'quorum'],
    ['non-durable', queue({}, { durable: false }), 'quorum'],
    ['in a classic vhost', { ...queue({}), vhosts: [{ name: '/', default_queue_type: 'classic' }] }, 'quorum'],
    ['in a stream vhost', { ...queue({}), vhosts: [{ name: '/', default_queue_type: 'stream' }] }, 'stream'],
    ['described as classic by an export', { ...exported, ...queue({}, { type: 'rabbit_classic_queue' }) }, 'quorum'],
    ['typed classic by hand', queue({}, { type: 'classic' }), 'classic'],
    ['declared classic', { ...exported, ...queue(classic) }, 'classic'],
    ['declared classic and mirrored', { ...queue(classic), ...policy({ 'ha-mode': 'all' }) }, 'quorum'],
    ['mirrored by PCRE', { ...queue(classic), ...policy({ 'ha-mode': 'all' }, { pattern: '(?i)\\AQ++' }) }, 'quorum'],
    ['missed by mirroring', { ...queue(classic), ...policy({ 'ha-mode': 'all' }, { pattern: '^z' }) }, 'classic'],
    ['auto-delete', queue({}, { auto_delete: true }), 'classic'],
    ['auto-delete but declared quorum', queue({ 'x-queue-type': 'quorum' }, { auto_delete: true }), 'quorum'],
  ])('a queue that is %s', (_, source, type) => {
    const { json, queues, unreplicated } = accepted(source);
    expect(queues).toEqual([{ vhost: '/', name: 'q', type }]);
    expect(json.queues[0]).toMatchObject({ durable: true, arguments: { 'x-queue-type': type } });
    expect(unreplicated).toEqual(type === 'classic' ? [expect.stringContaining('"q" stays on one broker: it')] : []);
    expect(accepted(source, { replicas: 1 }).unreplicated).toEqual([]);
  });

  test('a classic queue may stay non-durable before 4.3', () => {
    expect(accepted(queue(classic, { durable: false }), { version: '4.2.5' }).json.queues[0].durable).toBe(false);
  });

  test('classic-only arguments are converted, and unknown ones kept', () => {
    const { json, changes } = accepted(
      queue({
        'x-queue-mode': 'lazy',
        'x-max-priority': 10,
        'x-queue-master-locator': 'min-masters',
        'x-overflow': 'reject-publish-dlx',
        'x-quorum-initial-group-size': 1,
        'x-own': ['a'],
      }),
    );
    expect(json.queues[0].arguments).toEqual({
      'x-queue-type': 'quorum',
      'x-queue-leader-locator': 'balanced',
      'x-overflow': 'reject-publish',
      'x-own': ['a'],
    });
    expect(changes).toHaveLength(5);
  });

  test('queues of a connection that is gone are dropped with their bindings', () => {
    const queues = [{ name: 'amq.gen-1' }, { name: 'mine', exclusive: true }];
    const bindings = queues.map(({ name }) => ({ source: 'amq.topic', destination: name }));
    expect(accepted({ queues, bindings }).json).toMatchObject({ queues: [], bindings: [] });
  });

  test('500 alike queues make one short line', () => {
    const queues = Array.from({ length: 500 }, (_, i) => ({ name: `q${i}`, arguments: { 'x-queue-mode': 'lazy' } }));
    expect(accepted({ queues }).changes).toEqual([expect.stringMatching(/^removed x-queue-mode.{0,100}497 more$/)]);
  });
});

describe('policies and parameters', () => {
  test.each([
    [{ 'ha-mode': 'exactly', 'ha-params': 2 }, [{ 'target-group-size': 5 }]],
    [{ 'ha-mode': 'all', 'message-ttl': 9 }, [{ 'message-ttl': 9 }]],
    [{ 'target-group-size': 3 }, [{ 'target-group-size': 5 }]],
    [{ 'queue-mode': 'lazy' }, []],
  ])('%j becomes %j, in an operator policy too', (definition, expected) => {
    const source = { ...policy(definition), ...parameter('operator_policy', { pattern: '.*', definition }) };
    const { json } = accepted(source, { replicas: 5 });
    expect(json.policies.map((p: any) => p.definition)).toEqual(expected);
    expect(json.parameters.map((p: any) => p.value.definition)).toEqual(expected);
  });

  test('a policy for classic queues follows them into quorum, and reaches no others otherwise', () => {
    const source = { ...queue({}), ...policy({ expires: 9 }, { 'apply-to': 'classic_queues' }) };
    const targets = (given: object) => accepted(given).json.policies.map((p: any) => p['apply-to']);
    expect(targets({ rabbit_version: '3.13.7', ...source })).toEqual(['classic_queues', 'quorum_queues']);
    expect(targets(source)).toEqual(['classic_queues']);
  });

  test('a queue that comes under another policy is named', () => {
    const policies = [
      { name: 'lazy', pattern: '', priority: 1, definition: { 'queue-mode': 'lazy' } },
      { name: 'ttl', pattern: '', definition: { 'message-ttl': 1 } },
    ];
    const { changes } = accepted({ rabbit_version: '3.8.0', ...queue({}), policies });
    expect(changes).toContain('policy "ttl" now applies in place of "lazy": queue "q"');
  });

  test("the exporting cluster's identity stays behind", () => {
    const global_parameters = ['cluster_name', 'internal_cluster_id', 'own'].map((name) => ({ name, value: 'v' }));
    expect(accepted({ global_parameters }).json.global_parameters).toEqual([{ name: 'own', value: 'v' }]);
  });

  test('a plugin counts as enabled when one that depends on it is', () => {
    const value = { 'src-uri': 'amqp://', 'src-queue': 'q', 'dest-uri': ['amqp://'], 'src-delete-after': 'never' };
    const { json } = accepted(parameter('shovel', value), { plugins: ['rabbitmq_shovel_management'] });
    expect(json.parameters[0].value).toEqual(value);
  });

  test('the log exchange can be bound from the release that always has it', () => {
    const source = binding({ source: 'amq.rabbitmq.log' });
    expect(['4.2.3', '4.2.4'].map((version) => problems(source, { version }).length)).toEqual([1, 0]);
  });
});

describe('patterns', () => {
  const named = (names: string[]) => names.map((name) => ({ name }));
  const mirroring = (pattern: string, i = 0) => ({ name: `p${i}`, pattern, definition: { 'ha-mode': 'all' } });

  test('slow ones share one deadline', () => {
    const policies = Array.from({ length: 100 }, (_, i) => mirroring(`^(a+)+$|${i}`, i));
    expect(problems({ queues: named([`${'a'.repeat(60)}b`]), policies })).toEqual([
      expect.stringContaining('policies[0].pattern: takes too long'),
    ]);
  });

  test('match the names that a plain test does', () => {
    const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 4 });
    const atom = fc.tuple(
      fc.constantFrom('a', 'b', '.', '\\.', '\\w', '(a|b)'),
      fc.constantFrom('', '', '?', '*', '+', '{0}', '|'),
    );
    const pattern = fc.array(atom, { maxLength: 3 }).map((atoms) => `^${atoms.flat().join('')}`);
    const agrees = fc.property(pattern, fc.uniqueArray(textOf('a', 'b', '.')), (source, names) => {
      // A classic queue becomes a quorum queue only if a policy mirrors it.
      const queues = names.map((name) => ({ name, type: 'classic' }));
      const converted = prepare({ queues, policies: [mirroring(source)] }).queues.filter(
        ({ type }) => type === 'quorum',
      );
      expect(converted.map(({ name }) => name)).toEqual(names.filter((name) => new RegExp(source).test(name)));
    });
    fc.assert(agrees, PROPERTY);
  });

  test('are not tried on more queues than a Secret can hold', () => {
    const queues = named(Array.from({ length: 15_000 }, (_, i) => `${'a'.repeat(60)}${i}`));
    expect(problems({ queues, policies: [mirroring('^(a+)+$')] })).toEqual([expect.stringContaining('900 KiB fit')]);
  });
});

describe('refusals', () => {
  const uri = `amqp://user:${SECRET}@host`;
  const operator = (definition: object) => parameter('operator_policy', { pattern: '', definition });
  const cyclic: any = {};
  cyclic.self = cyclic;

  test.each<[string, object]>([
    ['definitions: is not a plain object', [1]],
    ['definitions: has no section', { dependencies: {} }],
    ['queus: is not a known key; the nearest is "queues"', { queus: [], users: [] }],
    ['queues: is not a list', { queues: 'q' }],
    ['queues[0].name: is missing', { queues: [{}] }],
    ['queues[0].name: is not text', { queues: [{ name: Promise.resolve('q') }] }],
    ['queues[1]: repeats definitions.queues[0]', { queues: [{ name: 'q' }, { name: 'q', durable: false }] }],
    ['autoDelete: repeats "auto_delete"', queue({}, { auto_delete: true, autoDelete: false })],
    ['durable: is not a boolean', queue({}, { durable: SECRET })],
    ['type: is stream, but x-queue-type is quorum', queue({ 'x-queue-type': 'quorum' }, { type: 'stream' })],
    ['x-queue-type: is not a known value', queue({ 'x-queue-type': SECRET })],
    ['x-message-ttl: is not a whole number', queue({ 'x-message-ttl': '1.000' })],
    ['x-max-length: is not a whole number', queue({ 'x-max-length': 2n ** 63n })],
    ['x-max-age: is not valid for a quorum queue', queue({ 'x-max-age': '1D' })],
    ['x-max-age: is not an age', queue({ 'x-max-age': 7 }, { type: 'stream' })],
    ['x-expires: is not valid for a stream', queue({ 'x-expires': 1 }, { type: 'stream' })],
    ['needs x-dead-letter-exchange', queue({ 'x-dead-letter-routing-key': 'k' })],
    ['x-own: holds null', queue({ 'x-own': [null] })],
    ['x-own: holds null or something other', queue({ 'x-own': cyclic })],
    ['pattern: is not a regular expression', policy({ expires: 1 }, { pattern: '*' })],
    ['max-lenght: is not a known key; the nearest is "max-length"', policy({ 'max-lenght': 1 })],
    ['delayed-retry-min: needs RabbitMQ 4.3', policy({ 'delayed-retry-min': 1 })],
    ['federation-upstream: needs the plugin rabbitmq_federation', policy({ 'federation-upstream': 'u' })],
    ['is not allowed in an operator policy', operator({ 'dead-letter-exchange': 'x' })],
    ['component: is not a known component', parameter('other', uri)],
    ['component: needs the plugin rabbitmq_federation', parameter('federation-upstream', { uri })],
    ['src-uri: is not an AMQP URI', parameter('shovel', { 'src-uri': `x${uri}`, 'dest-uri': uri })],
    ['does not have exactly one source', parameter('shovel', { 'src-uri': uri, 'dest-uri': uri })],
    ['max-queues: is 0, but "/" has 1', { ...queue({}), ...parameter('vhost-limits', { 'max-queues': 0 }) }],
    ['type: needs the plugin rabbitmq_random_exchange', { exchanges: [{ name: 'x', type: 'x-random' }] }],
    ['type: is not a known exchange type', { exchanges: [{ name: 'x', type: 'topics' }] }],
    ['source: exchange "x" does not exist', binding({ source: 'x' })],
    ['destination: queue "q" in "a" does not exist', binding({ vhost: 'a' })],
    ['destination: exchange "q" does not exist', binding({ destination_type: 'exchange' })],
    ['x-match: is not a known value', binding({ arguments: { 'x-match': 'some' } })],
    ['user: "app" is not among the users', { permissions: [{ user: 'app', ...ALL }] }],
    ['has both password and', { users: [{ name: 'u', password: SECRET, password_hash: hashOf('a') }] }],
    ['password: starts or ends with a space', { users: [{ name: 'u', password: `${SECRET} ` }] }],
    ['password_hash: is not a RabbitMQ hash', { users: [{ name: 'u', password_hash: SECRET }] }],
    ['does not fit the hash', { users: [{ name: 'u', password_hash: hashOf('a'), hashing_algorithm: 'md5' }] }],
    ['900 KiB fit in a Kubernetes Secret', { global_parameters: [{ name: 'n', value: 'é'.repeat(470_000) }] }],
  ])('%s', (expected, source) => {
    const found = problems(source, { version: '4.2.5', plugins: ['rabbitmq_shovel'] });
    expect(found).toEqual([expect.stringContaining(expected)]);
    expect(found[0]).not.toContain(SECRET);
  });

  test('every problem is reported at once, and a bad field does not hide its queue from bindings', () => {
    const { problems } = prepare({ ...binding({ source: 'x' }), ...queue({ 'X-Expires': 0 }, { durable: 2 }) });
    expect(problems.map(({ path }) => path)).toEqual([
      'definitions.queues[0].arguments.X-Expires',
      'definitions.queues[0].durable',
      'definitions.bindings[0].source',
    ]);
  });
});

describe('files', () => {
  const clean = JSON.stringify(
    queue({ 'x-max-length': 5, 'x-overflow': 'drop-head' }, { vhost: 'é', durable: true }),
    null,
    2,
  );
  const asPowerShell = (text: string) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');

  test.each<[string, string | Buffer]>([
    ['a BOM', `\uFEFF${clean}`],
    ['UTF-16 and CRLF', asPowerShell(clean)],
    ['big-endian UTF-16', asPowerShell(clean).swap16()],
    ['comments and trailing commas', `// mine\n${clean.replace('true', 'true, /* so */')}`],
    ['quoted numbers and booleans', clean.replace('5', '"5"').replace('true', '"True"')],
    ['other letter case', clean.replace(/queues|name|x-overflow|drop-head/g, (word) => word.toUpperCase())],
    ['stray spaces', clean.replace(/"([^"]+)"/g, '" $1 "')],
  ])('%s changes nothing', (_, content) => {
    expect(accepted(saved(content)).text).toBe(accepted(JSON.parse(clean)).text);
  });

  test('a large integer keeps every digit', () => {
    const file = saved(clean.replace('5', '9223372036854775807'));
    expect(accepted(file).text).toContain('"x-max-length":9223372036854775807');
  });

  test.each<[string, string | Buffer]>([
    ['is not JSON at line 2, column 15', `{\r\n  "password": ${SECRET} }`],
    ['repeats the key "users" at line 1, column 13', '{"users":[],"users":[]}'],
    ['is not UTF-8 text at line 9', Buffer.from(clean, 'latin1')],
    ['names an empty file', '\n'],
    ['is not a plain object', 'null'],
    ['nested too deeply', '['.repeat(100_000)],
  ])('a file that %s', (expected, content) => {
    const found = problems(saved(content));
    expect(found).toEqual([expect.stringContaining(expected)]);
    expect(found[0]).not.toContain(SECRET);
  });

  test('what is not a file of a sane size is refused unread', () => {
    const huge = saved('');
    truncateSync(huge, 2 ** 30);
    expect(
      [huge, folder, join(folder, 'absent'), `{"password":"${SECRET}"}`].flatMap((path) => problems(path)),
    ).toEqual(['is over 8 MiB', 'is not a file', 'ENOENT', 'not a path'].map((part) => expect.stringContaining(part)));
  });

  withData.each([
    ['definitions-3.7.0-ha-mode.json', 'quorum quorum quorum quorum quorum', 'replaced mirroring'],
    ['definitions-4.1.4-crypto-scout.json', 'stream stream quorum quorum quorum', 'no queue obeys'],
  ])('every queue of %s is replicated, also as Windows saves it', (name, types, change) => {
    const file = join(process.env.REFERENCE_DATA!, name);
    const { queues, unreplicated, text, told } = accepted(file);
    expect([queues.map(({ type }) => type).join(' '), unreplicated]).toEqual([types, []]);
    expect(text).not.toMatch(/"ha-|queue-mode|classic|cluster_name/);
    expect(told).toContain(change);
    expect(accepted(saved(asPowerShell(readFileSync(file, 'utf8')))).text).toBe(text);
  });
});

describe('properties', () => {
  const some = (shape: Record<string, fc.Arbitrary<unknown>>) => fc.record(shape, { requiredKeys: [] });

  test('no input throws, and what is rendered is JSON', () => {
    const junk = fc.oneof(
      fc.anything({ withBigInt: true, withMap: true, maxDepth: 2 }),
      fc.constantFrom('shovel', 'policy'),
    );
    const keys = ['vhost', 'arguments', 'value', 'definition', 'pattern', 'component', 'tags', 'type', 'metadata'];
    const fitting = {
      name: 'n',
      component: 'shovel',
      value: {},
      pattern: '',
      definition: {},
      source: 'n',
      destination: 'n',
    };
    const entry = fc
      .dictionary(fc.constantFrom(...keys), junk, { maxKeys: 3 })
      .map((more) => ({ ...fitting, ...more }));
    const sections = [
      'users',
      'vhosts',
      'policies',
      'parameters',
      'global_parameters',
      'queues',
      'exchanges',
      'bindings',
    ];
    const source = fc.dictionary(fc.constantFrom(...sections), fc.oneof(junk, fc.array(entry, { maxLength: 2 })));
    fc.assert(
      fc.property(source, (given) => void JSON.parse(prepare(given).render('p', 'ab', true))),
      PROPERTY,
    );
  });

  test('each queue is replicated or named, and converting the result again changes nothing', () => {
    const settings = some({
      'x-queue-type': fc.constantFrom('classic', 'quorum'),
      'x-queue-mode': fc.constant('lazy'),
      'x-max-priority': fc.nat(255),
      'x-overflow': fc.constantFrom('drop-head', 'reject-publish-dlx'),
    });
    const queues = fc.array(some({ durable: fc.boolean(), auto_delete: fc.boolean(), arguments: settings }));
    const definition = some({
      'ha-mode': fc.constant('all'),
      'queue-mode': fc.constant('lazy'),
      expires: fc.constant(1),
    });
    const applyTo = fc.constantFrom('all', 'queues', 'classic_queues', 'exchanges');
    fc.assert(
      fc.property(queues, definition, applyTo, (given, keys, target) => {
        const named = given.map((entry, i) => ({ ...entry, name: `q${i}` }));
        const first = accepted({ rabbit_version: '3.13.7', queues: named, ...policy(keys, { 'apply-to': target }) });
        const classic = first.queues.filter(({ type }) => type === 'classic');
        expect([first.queues.length, first.unreplicated.length]).toEqual([given.length, classic.length]);
        expect(first.text).not.toMatch(/"ha-|queue-mode|"definition":\{\}/);
        expect(accepted(first.json).text).toBe(first.text);
      }),
      PROPERTY,
    );
  });
});

describe('the default delivery limit is lifted', () => {
  const queues = [
    { name: 'converted' },
    { name: 'a.b', type: 'quorum' },
    { name: 'dead-lettered', arguments: { 'x-dead-letter-exchange': 'amq.fanout' } },
    { name: 'capped' },
  ];
  const value = { pattern: '^capped', definition: { 'max-length': 5 }, priority: 7 };
  const parameters = [{ component: 'operator_policy', name: 'cap', value }];
  const rendered = (source: object) => prepare(source).render('admin password', 'ab12', true);

  test.each([
    ['converted', { 'delivery-limit': -1 }],
    ['declared-by-a-client', { 'delivery-limit': -1 }],
    ['a-b', { 'delivery-limit': -1 }],
    ['a.b', undefined],
    ['dead-lettered', undefined],
    ['capped', { 'max-length': 5, 'delivery-limit': -1 }],
  ])('so that %s comes under %j', (name, definition) => {
    const policies = JSON.parse(rendered({ queues, parameters })).parameters.map((parameter) => parameter.value);
    const governing = policies
      .filter(({ pattern }) => new RegExp(pattern).test(name))
      .sort((a, b) => b.priority - a.priority);
    expect(governing[0]?.definition).toEqual(definition);
  });

  test('once, also in an export that has those policies already', () => {
    const exported = JSON.parse(rendered({ parameters }));
    expect(JSON.parse(rendered(exported)).parameters).toEqual(exported.parameters);
  });
});
