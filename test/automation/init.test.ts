import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { initProject } from '../../automation/cli/init';
import { StackFile } from '../../automation/stack-file';
import { emptyFolder, refusalOf } from './fixture';

/** The folder of a copy of the package that npm has installed in the project `tools`, from `resolved`. */
function installed(resolved?: string) {
  const modules = join(emptyFolder(), 'tools/node_modules');
  mkdirSync(join(modules, 'proxmox-eksd'), { recursive: true });
  writeFileSync(join(modules, '../packed.tgz'), '');
  const packages = { 'node_modules/proxmox-eksd': { resolved } };
  if (resolved) writeFileSync(join(modules, '.package-lock.json'), JSON.stringify({ packages }));
  return join(modules, 'proxmox-eksd');
}

function init(dir: string, stack = 'dev', packageDir = installed()) {
  initProject(dir, stack, packageDir);
  return (file: string) => readFileSync(join(dir, file), 'utf8');
}

const COMMIT = 'git+ssh://git@example.net/ops/proxmox-eksd.git#0123abc';

describe('init', () => {
  test('names no dependency if it does not know where the package came from', () => {
    expect(JSON.parse(init(emptyFolder())('package.json'))).toEqual({ private: true });
  });

  test('makes a valid stack, adds another, and overwrites none', () => {
    const dir = join(emptyFolder(), 'new');
    expect(init(dir)('index.js')).toBe("module.exports = require('proxmox-eksd/program');\n");
    init(dir, 'Site_2');
    expect(StackFile.read(dir, 'Site_2').check().clusterStage.cluster.name).toBe('eksd-site-2');
    expect(refusalOf(() => init(dir))).toMatch(/^Pulumi.dev.yaml: exists already/);
  });

  test('merges into an ES module package', () => {
    const dir = emptyFolder();
    writeFileSync(join(dir, 'package.json'), '\uFEFF{\r\n  "type": "module",\r\n  "dependencies": { "a": "1" }\r\n}');
    writeFileSync(join(dir, '.gitignore'), '/node_modules/');
    const text = init(dir, 'dev', installed(COMMIT));
    expect(JSON.parse(text('package.json'))).toEqual({
      type: 'module',
      dependencies: { a: '1', 'proxmox-eksd': COMMIT },
    });
    expect(text('.gitignore')).toBe('/node_modules/\nkubeconfig\n');
    expect(parse(text('Pulumi.yaml')).main).toBe('index.cjs');
  });

  test('writes nothing if a file is in its way', () => {
    const dir = emptyFolder();
    writeFileSync(join(dir, 'index.js'), '');
    expect(refusalOf(() => init(dir))).toMatch(/^index.js: exists already/);
    expect(readdirSync(dir)).toEqual(['index.js']);
  });
});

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
  const packageDir = installed(resolved);
  const text = init(join(packageDir, '../../../clusters'), 'dev', packageDir);
  expect(JSON.parse(text('package.json')).dependencies?.['proxmox-eksd']).toBe(source);
});

test("the README's first run has the commands that init prints", () => {
  const { nextSteps } = initProject(emptyFolder(), 'prod', installed(COMMIT));
  const firstRun = readFileSync('README.md', 'utf8')
    .split('\n## ')
    .find((section) => section.startsWith('First run'));
  const [install, run] = [...firstRun.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block);
  const commands = (lines: string[]) => lines.map((line) => line.replace(/ +#.*/, '').trim());
  expect(install).toContain('proxmox-eksd init -s prod\n');
  expect(commands(run.match(/.+/g))).toEqual(commands(nextSteps.match(/^ {2}.+/gm)));
});
