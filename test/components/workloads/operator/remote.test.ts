import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { artifactsOf } from '../../../../automation/inspect/artifacts';
import { KubernetesOperator } from '../../../../components';
import { checkStack } from '../../../../config';
import { SavedStack } from '../../../../lib/pulumi/saved-stack';
import { throwawayCertificate } from '../../../lab/proxmox/fixture';
import { declare } from '../../../support/program';
import { problemsOf } from '../../../support/stack';
import { testCluster } from '../storage/fixture';
import { folder, install, save, yamlOf } from './fixture';

const TEXT = yamlOf(install());
const sha256 = createHash('sha256').update(TEXT).digest('hex');

// The download blocks this thread, so the servers have their own. The plain one is a proxy too.
const SERVERS = `
  const { parentPort, workerData: { text, tls } } = require('node:worker_threads');
  const answer = ({ url }, response) => {
    if (url.endsWith('/latest')) return response.writeHead(302, { location: '/install.yaml' }).end();
    if (url.endsWith('/install.yaml')) return response.end(text);
    if (url === '/page') return response.end('<!DOCTYPE html><html>');
    if (url === '/huge') return response.end(Buffer.alloc(17 * 2 ** 20));
    response.writeHead(404).end();
  };
  const plain = require('node:http').createServer(answer).on('connect', (request, socket) => {
    socket.write('HTTP/1.1 200 OK\\r\\n\\r\\n');
    plain.emit('connection', socket);
  });
  const secure = require('node:https').createServer(tls, answer);
  plain.listen(0, '127.0.0.1', () =>
    secure.listen(0, '127.0.0.1', () => parentPort.postMessage([plain, secure].map((one) => one.address().port))));`;

let [worker, site, secureSite, caFile]: [Worker, string, string, string] = [] as any;

beforeAll(async () => {
  const tls = await throwawayCertificate();
  caFile = save(tls.cert);
  worker = new Worker(SERVERS, { eval: true, workerData: { text: TEXT, tls }, execArgv: [] });
  const [[plain, secure]] = await once(worker, 'message');
  [site, secureSite] = [`http://127.0.0.1:${plain}`, `https://127.0.0.1:${secure}`];
});
afterAll(() => worker.terminate());
beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  process.env.XDG_CACHE_HOME = mkdtempSync(join(folder, 'cache-'));
});

const check = (manifest: object, mirrors = {}) =>
  checkStack('The stack', { clusterStack: 'site', operators: { books: { manifest } }, mirrors });
const graph = (manifest: any, mirrors = {}) =>
  declare(() => new KubernetesOperator('books', { manifest, mirrors, cluster: testCluster() }));
const MANAGER = 'Deployment books/books/manager';

test('a URL gives the objects of the file, and needs no network the second time', async () => {
  const objects = async (manifest: any) => [...(await graph(manifest)).values()].map(({ urn }) => urn).sort();
  const expected = await objects(save(TEXT));
  expect(await objects({ url: `${site}/latest`, sha256: `${sha256.toUpperCase()}  -` })).toEqual(expected);
  expect(await objects([{ url: `${site}/gone`, sha256 }])).toEqual(expected);
});

test('a damaged copy in the cache is downloaded again', async () => {
  const copy = join(process.env.XDG_CACHE_HOME, 'proxmox-eksd/manifests', sha256);
  check({ url: `${site}/install.yaml`, sha256 });
  writeFileSync(copy, TEXT.replace('books:v1', 'other:v1'));
  check({ url: `${site}/install.yaml`, sha256 });
  expect(readFileSync(copy, 'utf8')).toBe(TEXT);
});

test('a mirror with a private CA serves the file', async () => {
  const mirrors = { artifacts: { [`${site}/gone`]: `${secureSite}/install.yaml` }, caFile };
  expect((await graph({ url: `${site}/gone`, sha256 }, mirrors)).has(MANAGER)).toBe(true);
});

test('the download goes through the proxy', async () => {
  process.env.HTTP_PROXY = site;
  expect((await graph({ url: 'http://127.0.0.1:9/install.yaml', sha256 })).has(MANAGER)).toBe(true);
});

test.each([
  ['install.yaml?token=planted/install.yaml', `has another sha256 .*set sha256 to ${sha256}$`],
  ['page', 'gets a web page .*raw file'],
  ['huge', 'is over 16 MiB'],
])('%s is refused', (path, message) => {
  const problems = problemsOf(() => check({ url: `${site}/${path}`, sha256: 'a'.repeat(64) }));
  expect(problems).toEqual([expect.stringMatching(`^operators.books.manifest: ${message}`)]);
  expect(problems[0]).not.toContain('planted');
});

test('a download that fails leaves the stack file valid, but stops the component', () => {
  const manifest = { url: `${site}/gone`, sha256 };
  const cause = `can't be downloaded from ${site}/gone (HTTP 404)`;
  expect(check(manifest).warnings).toEqual([
    { path: 'operators.books.manifest', message: expect.stringContaining(`was not checked, because it ${cause}`) },
  ]);
  expect(problemsOf(() => new KubernetesOperator('books', { manifest } as any))).toEqual([
    expect.stringContaining(`manifest: ${cause}`),
  ]);
});

test('`artifacts` lists the file and its images, from upstream while the mirror is empty', async () => {
  const url = `${site}/install.yaml`;
  const settings = check({ url, sha256 }, { artifacts: { [url]: `${site}/gone` } });
  const list = (upstream: boolean) => artifactsOf(settings, new SavedStack(), { dir: '.', env: {} }, { upstream });
  const files = [{ url, checksum: `sha256:${sha256}`, mirror: `${site}/gone` }];
  expect(await list(false)).toMatchObject({ complete: false, files, problems: [expect.stringContaining('404')] });
  expect(await list(true)).toMatchObject({ complete: true, files, images: [{ image: 'example.net/books:v1' }] });
});
