import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { artifactsOf } from '../../../../automation/inspect/artifacts';
import { checkStack } from '../../../../config';
import { chartLogin, downloadChart } from '../../../../lib/mirrors/chart-download';
import { mirrorsSchema } from '../../../../lib/mirrors/settings';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { failureOf } from '../../../support/refusal';
import { archive, folder, REMOTE } from './fixture';

const ARCHIVE = archive();
const LOGIN = { username: 'robot$a', password: 'planted' };
const BASIC = `Basic ${Buffer.from('robot$a:planted').toString('base64')}`;
const OCI = { ...REMOTE, repository: 'oci://example.net/team' };
const sha = (bytes: Buffer | string) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const layer = { mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', digest: sha(ARCHIVE) };
const MANIFEST = JSON.stringify({ layers: [layer] });
const indexWith = (url: string) =>
  `entries: { shop: [{ version: 1.10, urls: [old] }, { version: v1.2.3, urls: ['${url}'] }] }`;

let files: Record<string, string | Buffer>;
let logins: Record<string, string>;

/** A file server that is also a registry with a token service. */
async function start() {
  const server = createServer(({ url, headers: { authorization, host } }, response) => {
    const [path] = url.split('?');
    logins[path] = authorization;
    if (path === '/token') return response.writeHead(authorization === BASIC ? 200 : 401).end('{"token": "t"}');
    if (path.startsWith('/v2/') && authorization !== 'Bearer t') {
      return response.writeHead(401, { 'www-authenticate': `Bearer realm="http://${host}/token",service="s"` }).end();
    }
    if (`${files[path]}`.startsWith('http')) return response.writeHead(307, { location: `${files[path]}` }).end();
    response.writeHead(path in files ? 200 : 404).end(files[path]);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}

let home: Awaited<ReturnType<typeof start>>, other: typeof home;
beforeAll(async () => void ([home, other] = [await start(), await start()]));
afterAll(() => [home, other].forEach(({ close }) => close()));
beforeEach(() => {
  logins = {};
  files = {
    '/charts.example.net/index.yaml': indexWith('https://files.example.net/shop.tgz'),
    '/files.example.net/shop.tgz': ARCHIVE,
    '/v2/hub/team/shop/manifests/v1.2.3': MANIFEST,
    [`/v2/hub/team/shop/blobs/${layer.digest}`]: `${other.url}/blob`,
    '/blob': ARCHIVE,
  };
});

const fromRepository = (more = {}) => downloadChart({ ...REMOTE, ...more }, { charts: home.url, ca: '' }, LOGIN);
const fromRegistry = (more = {}, login = LOGIN) =>
  downloadChart({ ...OCI, ...more }, { registry: `${home.url}/hub`, ca: '' }, login);

test("an index's links go through the mirror too", async () => {
  expect(await fromRepository()).toEqual(ARCHIVE);
});

test("the login goes to the repository's own host alone", async () => {
  for (const [link, sent] of [
    ['../blob', BASIC],
    [`${other.url}/blob`, undefined],
  ]) {
    files['/a/index.yaml'] = indexWith(link);
    await downloadChart({ ...REMOTE, repository: `${home.url}/a` }, { ca: '' }, LOGIN);
    expect([logins['/a/index.yaml'], logins['/blob']]).toEqual([BASIC, sent]);
  }
});

test('a wrong name, version or URL is told with what is there', async () => {
  expect(await failureOf(fromRepository({ chart: 'constructor' }))).toMatch(/has no chart constructor; it has shop$/);
  expect(await failureOf(fromRepository({ version: '2.0.0' }))).toMatch(/its newest are 1.10, v1.2.3$/);
  files['/charts.example.net/index.yaml'] = '<html></html>';
  expect(await failureOf(fromRepository())).toContain('is not the index of a Helm repository');
});

test("a registry's mirror is asked with a token, which a redirect doesn't pass on", async () => {
  expect(await fromRegistry()).toEqual(ARCHIVE);
  expect(logins['/blob']).toBeUndefined();
  expect(await failureOf(fromRegistry({}, { ...LOGIN, password: 'wrong' }))).toMatch(/HTTP 401; check the login$/);
  expect(await failureOf(fromRegistry({ version: '2.0.0' }))).toMatch(/manifests\/2.0.0 answered HTTP 404/);
});

test('a manifest or an archive with another digest is refused', async () => {
  const digest = sha('pinned');
  files[`/v2/hub/team/shop/manifests/${digest}`] = MANIFEST;
  expect(await failureOf(fromRegistry({ digest }))).toContain(`instead of ${digest}`);
  files['/blob'] = 'cut off';
  expect(await failureOf(fromRegistry())).toContain(`instead of ${layer.digest}`);
});

test("a mirror gets its own login, and never the chart's", () => {
  const login = (entry: object, own?: typeof LOGIN) =>
    chartLogin(OCI, mirrorsSchema.parse({ registries: { 'example.net': entry } }), own, { 'example.net': 'p' });
  expect(login({ url: home.url }, LOGIN)).toBeUndefined();
  expect([login({ url: home.url, username: 'u' }, LOGIN), login({ username: 'u' })]).toEqual(
    Array(2).fill({ username: 'u', password: 'p' }),
  );
  expect(login({ username: 'u' }, LOGIN)).toBe(LOGIN);
});

test('artifacts lists each chart with its mirror, also without helm', async () => {
  const mirrors = { charts: home.url, registries: { 'example.net': { url: `${home.url}/hub` } } };
  const settings = checkStack('It', { clusterStack: 'site', mirrors, charts: { a: REMOTE, b: OCI } });
  const dir = folder({});
  const found = await artifactsOf(settings, new SavedStack(), { dir, env: { PATH: dir } });
  expect(found.charts).toEqual([
    { ...REMOTE, mirror: `${home.url}/charts.example.net` },
    { ...OCI, mirror: `${home.url.replace('http', 'oci')}/hub/team` },
  ]);
  expect(found.problems).toEqual([
    expect.stringMatching(/chart a .*helm is not on PATH/),
    expect.stringMatching(/chart b .*HTTP 401/),
  ]);
});
