import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { RancherApi } from '../../components/workloads/rancher/api';
import { Unreachable } from '../../lib/http';
import { proxyFor } from '../../lib/proxy';
import { readVault, readVaultSettings } from '../../lib/vault/read';
import { throwawayCertificate } from '../lab/proxmox/fixture';

describe('the route', () => {
  const PROXY = 'http://proxy.invalid:3128/';

  test.each([
    ['https://a.invalid', { HTTPS_PROXY: PROXY }, PROXY],
    ['https://a.invalid', { HTTPS_PROXY: '', https_proxy: 'proxy.invalid:3128' }, PROXY],
    ['https://a.invalid', { HTTP_PROXY: PROXY }, undefined],
    ['http://a.invalid', { HTTP_PROXY: PROXY }, PROXY],
    ['http://a.invalid', { HTTPS_PROXY: PROXY }, undefined],
  ])('to %s with %j is %s', (url, env, expected) => expect(proxyFor(url, env)).toBe(expected));

  test.each([
    ['localhost:8200', '', true],
    ['127.0.0.2', '', true],
    ['[::1]:8200', '', true],
    ['a.site.invalid', '*', true],
    ['a.site.invalid', 'other, SITE.invalid', true],
    ['a.site.invalid', '.site.invalid', true],
    ['a.site.invalid', '*.site.invalid', true],
    ['site.invalid', '.site.invalid', false],
    ['offsite.invalid', 'site.invalid', false],
    ['site.invalid', 'site.invalid:443', true],
    ['site.invalid:8200', 'site.invalid:443', false],
    ['192.0.2.7', '192.0.2.0/29', true],
    ['192.0.2.8', '192.0.2.0/29', false],
    ['192.0.2.7', '192.0.2.0/99,192.0.2.0/,::/0,a/b', false],
    ['[2001:db8::7]', '2001:db8::/64', true],
    ['[2001:db8::7]:8200', '[2001:db8::7]:8200', true],
  ])('to %s with NO_PROXY=%s is direct: %s', (host, exceptions, isDirect) => {
    expect(proxyFor(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY: exceptions })).toBe(
      isDirect ? undefined : PROXY,
    );
  });

  test('names a variable that is no URL, but not its value', () => {
    expect(() => proxyFor('https://a.invalid', { HTTPS_PROXY: 'http://me:planted@:x' })).toThrow(
      /^HTTPS_PROXY is not a URL(?!.*planted)/,
    );
  });
});

describe('a server that only the proxy can reach', () => {
  const url = 'https://behind.invalid';
  const folder = mkdtempSync(join(tmpdir(), 'proxy-'));
  const caFile = join(folder, 'ca.pem');
  const proxy = createServer();
  let server;
  let ca: string;

  const useProxy = (login: string) =>
    (process.env.HTTPS_PROXY = `http://${login}@127.0.0.1:${(proxy.address() as any).port}`);
  const ping = (more = {}) => new RancherApi({ key: '', url, ca, seconds: 0, ...more }).download('/ping');

  beforeAll(async () => {
    const tls = await throwawayCertificate('behind.invalid');
    writeFileSync(caFile, (ca = tls.cert));
    server = createTlsServer(tls, (_request, response) =>
      response.writeHead(200, { connection: 'close' }).end('{"data":{"data":{"token":"found"}}}'),
    );
    proxy.on('connect', ({ headers }, socket) => {
      socket.on('error', () => socket.destroy());
      if (headers['proxy-authorization'] !== `Basic ${btoa('me:right')}`)
        return void socket.end('HTTP/1.1 407 No\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const upstream = connect(server.address().port, '127.0.0.1').on('error', () => socket.destroy());
      socket.pipe(upstream).pipe(socket);
    });
    await Promise.all([server, proxy].map((each) => once(each.listen(0, '127.0.0.1'), 'listening')));
  });

  afterAll(() => {
    for (const each of [server, proxy]) each.close().closeAllConnections();
    delete process.env.HTTPS_PROXY;
    rmSync(folder, { recursive: true });
  });

  test('answers the clients of Rancher and Vault, which trust their own CA', async () => {
    useProxy('me:right');
    expect(await ping()).toContain('found');
    const settings = readVaultSettings({ address: url, caFile, secrets: { a: { path: 'a', field: 'token' } } });
    expect(await readVault(settings, { token: 'login' })).toEqual({ a: 'found' });
    await expect(ping({ ca: '' })).rejects.toThrow('rancher.caFile');
  });

  test("is unreachable if the proxy refuses, and the error has neither the proxy's password nor advice on CAs", async () => {
    useProxy('me:planted');
    const error = await ping().catch((reason) => reason);
    expect(error).toBeInstanceOf(Unreachable);
    expect(error.message).toMatch(/^the proxy refused to connect to https:\/\/behind.invalid \(HTTP 407\)/);
    expect(error.stack).not.toMatch(/planted|caFile/);
  });
});
