import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { imagePin } from '../../../components/machines/template/presets';
import { mirrored, publishedChecksum } from '../../../lib/mirrors/download';
import { trustedCa } from '../../../lib/mirrors/settings';
import { startTestProxmox } from '../../lab/proxmox/fixture';

let site, source;
beforeAll(async () => {
  site = await startTestProxmox();
  source = { mirror: new URL(site.publish('', '')).origin, ca: site.ca };
});
afterAll(() => site.close());

test('a base URL takes every host, and a mapping the longest prefix that ends at a slash', () => {
  const mapping = { 'https://a.example': 'https://m/a', 'https://a.example/deep': 'https://m/$&' };
  expect(mirrored('https://a.example/x', 'https://m/$&')).toBe('https://m/$&/a.example/x');
  expect(mirrored('https://a.example/deep/x', mapping)).toBe('https://m/$&/x');
  expect(mirrored('https://a.example/deeper', mapping)).toBe('https://m/a/deeper');
  expect(mirrored('https://a.example.org/x', mapping)).toBe('https://a.example.org/x');
  expect(mirrored('https://a.example/x', undefined)).toBe('https://a.example/x');
});

test('a checksum is found by its exact name', async () => {
  site.publish('a.example/SUMS', `${'1'.repeat(64)}  runc.amd64.asc\r\n${'2'.repeat(64)} *runc.amd64\r\n`);
  await expect(publishedChecksum('https://a.example/SUMS', 'runc.amd64', source)).resolves.toBe('2'.repeat(64));
  await expect(publishedChecksum('https://a.example/SUMS', 'runc', source)).rejects.toThrow(
    /lists no checksum for runc$/,
  );
  await expect(publishedChecksum('https://a.example/none', 'runc', source)).rejects.toThrow(
    /a.example\/none answered HTTP 404/,
  );
  await expect(publishedChecksum('https://a.example/SUMS', 'runc', { ...source, ca: '' })).rejects.toThrow(
    /certificate/,
  );
});

test("a preset is pinned to its newest dated build and that build's checksum", async () => {
  const base = 'cloud-images.ubuntu.com/releases/noble';
  site.publish(`${base}/release/unpacked/build-info.txt`, 'suite=noble\nserial=20261017.1\n');
  site.publish(`${base}/release-20261017.1/SHA256SUMS`, `${'3'.repeat(64)} *ubuntu-24.04-server-cloudimg-amd64.img\n`);
  expect(await imagePin.create({ preset: 'ubuntu-24.04', refresh: 0, source })).toEqual({
    result: {
      url: `https://${base}/release-20261017.1/ubuntu-24.04-server-cloudimg-amd64.img`,
      checksum: '3'.repeat(64),
    },
  });
});

test('a CA file saved on Windows is the same CA, and so rolls no node', () => {
  const folder = mkdtempSync(join(tmpdir(), 'ca-'));
  const read = (text: string) => {
    writeFileSync(join(folder, 'ca.pem'), text);
    return trustedCa({ registries: {}, caFile: join(folder, 'ca.pem') });
  };
  expect(read(`\uFEFF# Our CA\r\n${site.ca.replaceAll('\n', '\r\n')}`)).toBe(`${site.ca.trim()}\n`);
  expect(read(site.ca)).toBe(`${site.ca.trim()}\n`);
  rmSync(folder, { recursive: true });
});
