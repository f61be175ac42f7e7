import { chmodSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import * as lab from '../../../lab';

/** A folder outside the checkout, which goes when the file's tests are done. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'proxmox-eksd-test-'));
  chmodSync(folder, 0o755);
  afterAll(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function pack(folder: string) {
  const { stdout } = await execa('npm', ['pack', '--silent', '--pack-destination', folder]);
  return join(folder, stdout.split('\n').at(-1));
}

/** Somebody's own project, with the package installed. */
export class Consumer {
  constructor(
    readonly dir: string,
    readonly env: NodeJS.ProcessEnv = {},
  ) {}

  async install(source: string) {
    mkdirSync(this.dir);
    this.write('package.json', '{ "private": true }\n');
    // A git URL is built by a script. With Node's own headers, no native module downloads them.
    const scripts = source.startsWith('git+') ? [] : ['--ignore-scripts'];
    const env = { npm_config_nodedir: join(process.execPath, '../..') };
    await execa('npm', ['install', '--no-audit', '--no-fund', ...scripts, source], { cwd: this.dir, env });
  }

  write(file: string, text: string) {
    writeFileSync(join(this.dir, file), text);
  }

  run(argv: [string, ...string[]], env = {}) {
    return lab.exec(argv, { cwd: this.dir, env: { ...this.env, ...env }, all: true, reject: false, stdin: 'ignore' });
  }

  cli(args: string, env = {}) {
    return this.run([join(this.dir, 'node_modules/.bin/proxmox-eksd'), ...args.split(' ')], env);
  }
}

/** Installs programs of conda-forge with their libraries, and returns the folder that they are in. */
export async function conda(prefix: string, ...packages: string[]) {
  const source = ['--override-channels', '--channel', 'conda-forge'];
  await execa('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...source, ...packages]);
  return join(prefix, 'bin');
}
