import execa from 'execa';

export const TOKEN_VARIABLE = 'RANCHER_TOKEN_KEY';

const CONFIG_SECONDS = 60;

export interface TokenSource {
  readonly token?: string;
  /** The stack and config key that may hold a newer token. */
  readonly renewal?: { readonly stack: string; readonly key: string };
}

/** Returns the given token and the one in the environment, in the order to try them. */
export const tokensOf = ({ token }: TokenSource): string[] => nonEmptyTokens([token, process.env[TOKEN_VARIABLE]]);

/** A destroy or refresh runs no program and gives providers no current config, so this asks Pulumi's CLI for it. */
export async function renewedTokens({ renewal }: TokenSource): Promise<string[]> {
  if (!renewal) return [];
  const args = ['config', '--show-secrets', '--json', '--non-interactive', '--stack', renewal.stack];
  // The client sets this to its `pulumiCommand`, which need not be on the PATH.
  const command = process.env.PROXMOX_EKSD_PULUMI_COMMAND ?? 'pulumi';
  const { failed, stdout } = await execa(command, args, { reject: false, timeout: CONFIG_SECONDS * 1000 });
  const config = Object.entries((failed ? {} : JSON.parse(stdout)) as Record<string, { value?: string }>);
  return nonEmptyTokens(
    config.map(([key, { value }]) => (key.toLowerCase() === renewal.key.toLowerCase() ? value : undefined)),
  );
}

export const normalizeToken = (text: string = ''): string => text.trim().replace(/^bearer\s+/i, '');

const nonEmptyTokens = (given: readonly (string | undefined)[]): string[] =>
  given.flatMap((text) => normalizeToken(text) || []);
