import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'yaml';
import { helmIndex, pathInRegistry } from '../../../lab/mirror/folder';

const folder = mkdtempSync(join(tmpdir(), 'lab-folder-'));
afterAll(() => rmSync(folder, { recursive: true }));

test("an index lists each version of a chart, and none of the chart's subcharts", async () => {
  mkdirSync(join(folder, 'shop/charts/cache'), { recursive: true });
  writeFileSync(join(folder, 'shop/charts/cache/Chart.yaml'), 'name: cache\nversion: 9.0.0\n');
  for (const version of ['1.0.0', '1.1.0']) {
    writeFileSync(join(folder, 'shop/Chart.yaml'), `name: shop\nversion: ${version}\n`);
    execFileSync('tar', ['--create', '--gzip', '--file', `shop-${version}.tgz`, 'shop'], { cwd: folder });
  }
  const entry = (version: string) => {
    const file = `shop-${version}.tgz`;
    const digest = execFileSync('sha256sum', [file], { cwd: folder, encoding: 'utf8' }).slice(0, 64);
    return { name: 'shop', version, urls: [file], digest };
  };
  expect(parse(await helmIndex(folder)).entries).toEqual({ shop: [entry('1.0.0'), entry('1.1.0')] });
});

test.each([
  ['quay.io/jetstack/cert-manager-webhook:v1.21.1', 'jetstack/cert-manager-webhook:v1.21.1'],
  ['registry.k8s.io/pause:3.10', 'pause:3.10'],
  ['traefik:v3', 'library/traefik:v3'],
  ['docker.io/traefik:v3', 'library/traefik:v3'],
  ['index.docker.io/library/traefik:v3', 'library/traefik:v3'],
  ['grafana/grafana:12.0.0', 'grafana/grafana:12.0.0'],
])('the image %s is published as %s', (image, path) => {
  expect(pathInRegistry(image)).toBe(path);
});
