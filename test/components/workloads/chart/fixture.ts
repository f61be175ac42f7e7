import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { create } from 'tar';

const root = mkdtempSync(join(tmpdir(), 'charts-'));
afterAll(() => rmSync(root, { recursive: true }));

export function folder(files: Record<string, string | Buffer>) {
  const path = mkdtempSync(join(root, 'chart-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return path;
}

export const file = (content: string | Buffer) => join(folder({ file: content }), 'file');
export const metadata = (name = 'shop', more = '') => `{ name: ${name}, version: 1.2.3, ${more} }`;
export const chart = (files = {}) => folder({ 'Chart.yaml': metadata(), ...files });

export function archive(path = chart()) {
  create({ gzip: true, sync: true, cwd: root, file: `${path}.tgz` }, [path.slice(root.length + 1)]);
  return readFileSync(`${path}.tgz`);
}

export const REMOTE = { repository: 'https://charts.example.net', chart: 'shop', version: '1.2.3' };
