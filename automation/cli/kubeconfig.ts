import { type Command, Option } from 'commander';
import { parse } from 'yaml';
import { clientOf, note, print, type StackOptions, withStackOptions } from './shared';

interface Options extends StackOptions {
  readonly user?: string;
  readonly ttl?: string;
  readonly oidc?: boolean;
}

async function kubeconfigText(options: Options): Promise<string> {
  const { user, ttl, oidc } = options;
  const client = clientOf(options);
  if (user === undefined) return client.kubeconfig({ ttl, oidc });
  const { kubeconfig, username, expires } = await client.login({ user, ttl });
  note(`This login expires at ${expires}. The cluster knows it as ${username}.`);
  return kubeconfig;
}

export function addKubeconfigCommand(program: Command): void {
  withStackOptions(program.command('kubeconfig'))
    .description("print a kubeconfig: the admin's, an expiring one for an entry of `access`, or one for OIDC")
    .option('--user <name>', 'the entry of `access` to make a login for')
    .option('--ttl <time>', 'how long that login lasts, from 10m to 365d (default: 8h)')
    .addOption(new Option('--oidc', 'log in through cluster.oidc, with kubelogin').conflicts(['user', 'ttl']))
    .action(async (options: Options) => {
      const text = await kubeconfigText(options);
      print(options, parse(text), text);
    });
}
