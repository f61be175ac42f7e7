// `npm run -s pulumi -- ARGS`: the Pulumi CLI with the project's plugins.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import execa from 'execa';
import { build, isBuilt } from './cache/recipe';
import { reportFailure } from './errors';
import { publishWorkloads } from './mirror/workloads';
import { paths, projectDir } from './paths';
import { runInForeground } from './processes';
import { isInsideLab } from './runtime/outside';
import { type Invocation, parseInvocation, startsPlugins } from './toolchain/arguments';
import { preparePulumi, type PulumiCommand } from './toolchain/command';
import { needsKubernetesPlugin } from './toolchain/needs';
import { findPlugins } from './toolchain/tools';

/**
 * Returns the output of `pulumi stack ARGS`. It is empty on a failure, which the user's own command will then report.
 */
async function askStack({ argv, env }: PulumiCommand, { stack, cwd }: Invocation, ...args: string[]): Promise<string> {
  const [program, ...prefix] = argv;
  const question = [...prefix, 'stack', ...args, '--non-interactive', ...(stack ? ['--stack', stack] : [])];
  const { failed, stdout } = await execa(program, question, { env, cwd, stdin: 'ignore', reject: false });
  return failed ? '' : stdout;
}

async function stackName(pulumi: PulumiCommand, invocation: Invocation): Promise<string> {
  return basename(invocation.stack ?? (await askStack(pulumi, invocation, '--show-name')));
}

async function stackFile(pulumi: PulumiCommand, invocation: Invocation): Promise<string> {
  const folder = resolve(invocation.cwd ?? '.');
  if (invocation.configFile) return resolve(folder, invocation.configFile);
  const stack = await stackName(pulumi, invocation);
  return isInsideLab() && folder === projectDir ? paths.stackFile(stack) : join(folder, `Pulumi.${stack}.yaml`);
}

/** Builds the kubernetes plugin and publishes the workloads' images, if the stack needs them. */
async function provideForStack(pulumi: PulumiCommand, invocation: Invocation): Promise<void> {
  const recipe = findPlugins().find(({ name }) => name === 'kubernetes')?.recipe;
  const lacksPlugin = recipe !== undefined && !isBuilt(recipe);
  const startsPods = isInsideLab() && ['up', 'watch'].includes(invocation.verb ?? '');
  if (!lacksPlugin && !startsPods) return;
  const file = await stackFile(pulumi, invocation);
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  // The plugin is built first, because the provisioner's build reuses its work.
  if (lacksPlugin && needsKubernetesPlugin(text)) await build(recipe);
  if (startsPods) await publishWorkloads(text);
}

async function saveKubeconfig(pulumi: PulumiCommand, invocation: Invocation): Promise<void> {
  const [stack, kubeconfig] = await Promise.all([
    stackName(pulumi, invocation),
    askStack(pulumi, invocation, 'output', 'kubeconfig', '--show-secrets'),
  ]);
  if (!kubeconfig) return;
  for (const file of [paths.kubeconfigOf(stack), paths.kubeconfig]) writeFileSync(file, kubeconfig, { mode: 0o600 });
}

async function main(args: string[]): Promise<void> {
  const invocation = parseInvocation(args);
  const pulumi = await preparePulumi();
  if (startsPlugins(invocation)) await provideForStack(pulumi, invocation);
  process.exitCode = await runInForeground([...pulumi.argv, ...args], { env: pulumi.env });
  if (invocation.verb === 'up' && isInsideLab()) await saveKubeconfig(pulumi, invocation);
}

main(process.argv.slice(2)).catch(reportFailure);
