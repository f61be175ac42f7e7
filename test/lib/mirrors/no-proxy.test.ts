import { once } from 'node:events';
import { createServer } from 'node:http';
import execa from 'execa';
import { download } from '../../../lib/mirrors/download';
import { machineMirrors, MIRRORS_LIBRARY } from '../../../lib/mirrors/machine';
import { mirrorsSchema } from '../../../lib/mirrors/settings';
import { readSettings } from '../../../lib/schema/read';
import { textOf } from '../../../lib/ssh/script';

// The server is both the proxy and the mirror. A request to a proxy has the whole URL, and not only the path.
const server = createServer(({ url }, response) => response.end(url.startsWith('/') ? 'direct' : 'proxy'));
let port;
beforeAll(async () => {
  await once(server.listen(0, '127.0.0.2'), 'listening');
  port = server.address().port;
});
afterAll(() => server.close());

const mirrorsWith = (noProxy, more = {}) =>
  readSettings('mirrors', mirrorsSchema, { ...more, proxy: { url: `http://127.0.0.2:${port}`, noProxy } });

test.each([
  ['localhost,.corp.example', ['localhost', '.corp.example']],
  [' localhost, *.corp.example ,10.0.0.0/8,', ['localhost', '*.corp.example', '10.0.0.0/8']],
  ['repo.example:8443 fd00::/8', ['repo.example:8443', 'fd00::/8']],
  ['::1;[2001:db8::5];[2001:db8::6]:5000', ['::1', '2001:db8::5', '[2001:db8::6]:5000']],
])('noProxy: %j is read as a list', (text, entries) => expect(mirrorsWith(text).proxy.noProxy).toEqual(entries));

test('an entry that would break out of the variable is refused', () => {
  expect(() => mirrorsWith(['a"b'])).toThrow(/noProxy\[0\]: is "a\\"b"; use one host, domain or range/);
});

test.each([
  ['*.corp.example', 'direct'],
  ['.corp.example', 'direct'],
  ['files.corp.example:PORT', 'direct'],
  ['files.corp.example:1', 'proxy'],
  ['*.other.example', 'proxy'],
])("with the exception %s, a script's curl reaches the mirror by the route %s", async (entry, route) => {
  const artifacts = `http://files.corp.example:${port}`;
  const values = machineMirrors(mirrorsWith(entry.replace('PORT', port), { artifacts }), '');
  const curl = `through_proxy curl --silent --resolve files.corp.example:${port}:127.0.0.2 ${artifacts}/file`;
  const input = textOf([`${MIRRORS_LIBRARY}.sh`], values) + curl;
  expect((await execa('bash', ['-eu'], { input })).stdout).toBe(route);
});

test('a mirror in an excepted range is named, since apt reads no ranges', () => {
  const apt = { 'http://deb.debian.org': 'http://10.0.0.5/debian', 'http://a.example': 'http://172.16.0.5/a' };
  expect(machineMirrors(mirrorsWith('10.0.0.0/8', { apt }), '').DIRECT_MIRRORS).toBe('10.0.0.5');
  expect(machineMirrors(mirrorsWith('10.0.0.5', { apt }), '')).not.toHaveProperty('DIRECT_MIRRORS');
});

test("this machine's downloads bypass its proxy for a range in NO_PROXY", async () => {
  const env = jest.replaceProperty(process, 'env', { HTTP_PROXY: `http://127.0.0.2:${port}`, NO_PROXY: '127.0.0.0/8' });
  const route = await download(`http://127.0.0.2:${port}/file`, { ca: '' }).finally(() => env.restore());
  expect(route).toBe('direct');
});
