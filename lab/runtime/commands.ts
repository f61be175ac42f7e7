import { join, relative } from 'node:path';
import { paths, projectDir } from '../paths';
import { type Argv, typeScript, writeLauncher } from '../processes';

/** Runs a command that sees the lab's stack files in place of the checkout's. */
export function withLabStacks(argv: Argv): Argv {
  const script = join(__dirname, 'with-stack-folder.sh');
  return ['unshare', '--mount', 'bash', script, projectDir, relative(projectDir, paths.stacks), ...argv];
}

/** Puts `pulumi` and `proxmox-eksd` on the PATH of `lab exec`. */
export function installCommands(): void {
  writeLauncher(join(paths.bin, 'pulumi'), typeScript(join(projectDir, 'lab/pulumi.ts')));
  writeLauncher(join(paths.bin, 'proxmox-eksd'), withLabStacks(typeScript(join(projectDir, 'automation/cli/main.ts'))));
}
