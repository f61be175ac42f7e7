import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

let volumes: string;
beforeEach(() => chmodSync((volumes = mkdtempSync(join(tmpdir(), 'volumes-'))), 0o755));
afterEach(() => rmSync(volumes, { recursive: true }));

const script = (name: string) => `components/workloads/storage/scripts/${name}.sh`;
const modeOf = (folder: string) => (statSync(join(volumes, folder)).mode & 0o777).toString(8);

test('a volume is open to any pod inside a closed folder, until it is deleted', () => {
  const env = { ...process.env, VOL_DIR: join(volumes, 'pvc-1') };
  execFileSync('sh', [script('setup')], { env });
  expect(['.', 'pvc-1'].map(modeOf)).toEqual(['700', '777']);
  execFileSync('sh', [script('teardown')], { env });
  expect(existsSync(env.VOL_DIR)).toBe(false);
});

test('the folders that the kubelet made anew are opened, and no others', async () => {
  for (const folder of ['pvc-new/sub-path', 'pvc-used', 'other']) {
    mkdirSync(join(volumes, folder), { recursive: true, mode: 0o700 });
  }
  writeFileSync(join(volumes, 'pvc-used/file'), '');
  const reopener = spawn('sh', [script('reopen'), volumes], { stdio: 'ignore' });
  for (let tries = 0; tries < 80 && modeOf('pvc-new/sub-path') !== '777'; tries++) await setTimeout(50);
  reopener.kill('SIGTERM');
  expect(await once(reopener, 'exit')).toEqual([0, null]);
  const modes = ['.', 'pvc-new', 'pvc-new/sub-path', 'pvc-used', 'other'].map(modeOf);
  expect(modes).toEqual(['700', '777', '777', '700', '700']);
});
