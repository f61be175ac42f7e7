import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { build } from '../cache/recipe';
import { paths } from '../paths';
import { type Argv, writeLauncher } from '../processes';
import { withLabStacks } from '../runtime/commands';
import { isInsideLab } from '../runtime/outside';
import { checkoutsPulumiHome } from './home';
import { findCli, findPlugins, pluginFile, usersPulumiHome } from './tools';

export interface PulumiCommand {
  readonly argv: Argv;
  readonly env: NodeJS.ProcessEnv;
}

/** Builds the CLI if need be, and says how to run it with the project's plugins. */
export async function preparePulumi(inLab: boolean = isInsideLab()): Promise<PulumiCommand> {
  const cli = findCli();
  if (cli.recipe) await build(cli.recipe);

  const home = inLab ? paths.pulumiHome : checkoutsPulumiHome;
  for (const plugin of findPlugins()) {
    if (plugin.recipe && plugin.origin === 'stand-in') await build(plugin.recipe);
    writeLauncher(pluginFile(home, plugin), plugin.command);
  }

  const keepsLogin = !inLab && existsSync(join(usersPulumiHome, 'credentials.json'));
  const env = {
    PULUMI_NODEJS_TRANSPILE_ONLY: 'true',
    PULUMI_SKIP_UPDATE_CHECK: 'true',
    // Without this, Pulumi downloads the plugin of every installed SDK, including AWS's.
    PULUMI_OPTION_SKIP_PLUGIN_PRE_INSTALL: 'true',
    ...(cli.origin === 'built' && { PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: 'true' }),
    ...(keepsLogin && { PULUMI_CREDENTIALS_PATH: usersPulumiHome }),
    ...process.env,
    PULUMI_HOME: home,
  };
  return { argv: inLab ? withLabStacks(cli.command) : cli.command, env };
}
