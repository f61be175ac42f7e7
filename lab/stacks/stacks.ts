import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { paths, projectDir } from '../paths';
import { run } from '../processes';
import { insideLab, labEnvironment } from '../runtime/enter';
import { readSecrets, runningLab } from '../runtime/record';
import { preparePulumi } from '../toolchain/command';
import { withPublishedContainerd } from './containerd';
import { applyOverrides, type Encrypted, MIRRORED_REGISTRIES, PASSWORDS_KEY } from './overrides';

export const DEFAULT_STACK = 'dev';
const encryptedFile = join(paths.stateDir, 'encrypted-config.yaml');

export function trackedStacks(): string[] {
  return readdirSync(projectDir).flatMap((file) => /^Pulumi\.(.+)\.yaml$/.exec(file)?.[1] ?? []);
}

/** Rewrites the lab's file for a stack from the tracked file of `like`, with the lab's overrides. */
export function resetStackFile(stack: string, like: string = stack): void {
  const folder = trackedStacks().includes(like) ? projectDir : join(projectDir, 'examples');
  const tracked = readFileSync(join(folder, `Pulumi.${like}.yaml`), 'utf8');
  const encrypted = parse(readFileSync(encryptedFile, 'utf8')) as Encrypted;
  writeFileSync(
    paths.stackFile(stack),
    withPublishedContainerd(applyOverrides(tracked, encrypted, runningLab().hypervisor)),
  );
}

/** Creates each tracked stack in the lab's backend. They share one salt, so a secret is encrypted only once. */
export async function createStacks(): Promise<void> {
  const { argv, env } = await preparePulumi(true);
  const pulumi = (args: string[], input = ''): Promise<string> =>
    run(insideLab([...argv, ...args]), {
      cwd: projectDir,
      env: { ...env, ...labEnvironment() },
      input,
      timeout: 120_000,
    });
  const { registryPassword } = readSecrets();
  const passwords = Object.fromEntries(MIRRORED_REGISTRIES.map((name) => [name, registryPassword]));

  await pulumi(['stack', 'init', DEFAULT_STACK]);
  await pulumi(['config', 'set', '--secret', PASSWORDS_KEY], JSON.stringify(passwords));
  copyFileSync(paths.stackFile(DEFAULT_STACK), encryptedFile);
  for (const stack of trackedStacks()) {
    resetStackFile(stack);
    if (stack !== DEFAULT_STACK) await pulumi(['stack', 'init', stack, '--no-select']);
  }
}
