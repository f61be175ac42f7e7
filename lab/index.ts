// The lab as a library, for the end-to-end scenarios.
import { join } from 'node:path';
import execa from 'execa';
import { build } from './cache/recipe';
import { kubernetes } from './mirror/recipes';
import { DEFAULT_RELEASE, findRelease } from './mirror/releases';
import { projectDir } from './paths';
import { type Argv, typeScript } from './processes';
import { insideGuest, insideLab, labEnvironment } from './runtime/enter';

export * from './addresses';
export { publishFolder } from './mirror/folder';
export { DEFAULT_RELEASE } from './mirror/releases';
export { paths } from './paths';
export { down } from './runtime/down';
export { readSecrets, status } from './runtime/record';
export { up } from './runtime/up';
export { resetStackFile } from './stacks/stacks';
export { waitUntil } from './wait';

/** Runs a command as `lab exec` does, by default in the project's folder. `options.env` wins over the lab's variables. */
export function exec(argv: Argv, options: execa.Options = {}): execa.ExecaChildProcess {
  const [program, ...args] = insideLab(argv);
  return execa(program, args, { cwd: projectDir, ...options, env: { ...labEnvironment(), ...options.env } });
}

/** Runs `npm run -s pulumi -- ARGS` in the lab. */
export function pulumi(args: readonly string[], options?: execa.Options): execa.ExecaChildProcess {
  return exec([...typeScript(join(__dirname, 'pulumi.ts')), ...args], options);
}

/** Runs a command as root in a VM. It needs neither SSH nor the VM's network. */
export function execInGuest(vmId: number, argv: Argv, options?: execa.Options): execa.ExecaChildProcess {
  const [program, ...args] = insideGuest(vmId, argv);
  return execa(program, args, options);
}

/** Returns the path of a release's kubeadm, and fetches it if needed. The lab need not be running. */
export async function kubeadm(release: string = DEFAULT_RELEASE): Promise<string> {
  return join(await build(kubernetes(findRelease(release))), 'bin/kubeadm');
}
