import { resolve } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { build } from './cache/recipe';
import { reportFailure } from './errors';
import { type HypervisorName, HYPERVISORS } from './guest/hypervisors';
import { publishFolder } from './mirror/folder';
import { RELEASES } from './mirror/releases';
import { paths } from './paths';
import type { Argv } from './processes';
import { down } from './runtime/down';
import { installPackages } from './runtime/prerequisites';
import { runningLab, status } from './runtime/record';
import { up, type UpOptions } from './runtime/up';
import { describeOverrides } from './stacks/overrides';
import { DEFAULT_STACK, trackedStacks } from './stacks/stacks';
import { deploy, runInLab } from './start';
import { describeToolchain, findCli, findPlugins } from './toolchain/tools';

const STATUS = {
  up: `The lab is up, with its state in ${paths.stateDir}.`,
  down: 'The lab is down.',
  broken: `The lab has crashed, or is still starting: see ${paths.log}. Both \`up\` and \`down\` clear it away.`,
};

// npm runs a script in the project's folder, and notes where it was called from.
const callersFolder = process.env.npm_lifecycle_event === 'lab' ? process.env.INIT_CWD : undefined;

async function upAndDescribe(options?: UpOptions): Promise<void> {
  await up(options);
  console.log(`${describeToolchain()}\n${describeOverrides(runningLab().hypervisor)}`);
  console.log("As an admin has to on a new Proxmox, the lab allowed `import` content on the storage 'local'.");
  console.log('As an admin has to on a new Rancher, it set `server-url`.');
  console.log(STATUS.up);
}

const program = new Command('lab').description('A Proxmox cluster in miniature').enablePositionalOptions();

program
  .command('start')
  .description('install what is missing, start the lab and bring a stack up in it')
  .addArgument(new Argument('[stack]').choices(trackedStacks()).default(DEFAULT_STACK))
  .action(async (stack: string) => {
    await installPackages();
    await upAndDescribe();
    await deploy(stack);
  });

program
  .command('up')
  .description('start the lab, unless it runs')
  .addOption(new Option('--release <release...>', 'also publish an EKS Distro release').choices(Object.keys(RELEASES)))
  .addOption(
    new Option('--hypervisor <name>', 'run VMs as containers (the default), or as real VMs under QEMU').choices(
      Object.keys(HYPERVISORS),
    ),
  )
  .option('--install', 'first install the Debian packages that are missing')
  .action(async (options: { release?: string[]; hypervisor?: HypervisorName; install?: boolean }) => {
    if (options.install) await installPackages();
    await upAndDescribe({ releases: options.release, hypervisor: options.hypervisor });
  });

program.command('down').description('stop the lab, and delete its VMs and stacks').action(down);

program
  .command('status')
  .description('say whether the lab runs, and where each tool comes from')
  .action(() => console.log(`${STATUS[status()]}\n${describeToolchain()}`));

program
  .command('exec')
  .description("run a command in the lab's network, with its stacks and kubeconfig")
  .argument('<command...>')
  .passThroughOptions()
  .action(async (argv: Argv) => {
    process.exitCode = await runInLab(argv, callersFolder);
  });

program
  .command('publish')
  .description("serve a folder's charts, images and other files from the lab's mirror and registry")
  .argument('<folder>')
  .action((folder: string) => publishFolder(resolve(callersFolder ?? '.', folder)));

program
  .command('tools')
  .description('build the whole Pulumi toolchain now, for later use without a network')
  .action(async () => {
    for (const { recipe } of [findCli(), ...findPlugins()]) if (recipe) await build(recipe);
    console.log(describeToolchain());
  });

program.parseAsync().catch(reportFailure);
