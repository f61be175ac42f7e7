import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installSource } from '../../automation/cli/install-source';
import { emptyFolder } from './fixture';

/** What a new project, `clusters`, gets from a copy that npm has installed in `tools`. */
function sourceFor(resolved?: string) {
  const root = emptyFolder();
  const modules = join(root, 'tools/node_modules');
  mkdirSync(join(modules, 'proxmox-eksd'), { recursive: true });
  writeFileSync(join(root, 'tools/packed.tgz'), '');
  const packages = { 'node_modules/proxmox-eksd': { resolved } };
  if (resolved) writeFileSync(join(modules, '.package-lock.json'), JSON.stringify({ packages }));
  return installSource(join(modules, 'proxmox-eksd'), join(root, 'clusters'));
}

test.each([
  ['a git commit', 'git+ssh://git@example.net/ops/eksd.git#0123abc', 'git+ssh://git@example.net/ops/eksd.git#0123abc'],
  [
    'a URL with a token',
    'git+https://me:planted@example.net/eksd.git#0123abc',
    'git+https://example.net/eksd.git#0123abc',
  ],
  ['a tarball', 'file:packed.tgz', 'file:../tools/packed.tgz'],
  ['a tarball that is gone', 'file:gone.tgz', undefined],
  ['a place that npm has no record of', undefined, undefined],
])('the source of a package from %s', (_, resolved, source) => {
  expect(sourceFor(resolved)).toBe(source);
});
