import { parseArgs } from 'node:util';

/** What the wrapper has to know about a Pulumi command line. */
export interface Invocation {
  /** The subcommand, such as `up`, with aliases resolved. */
  readonly verb?: string;
  readonly stack?: string;
  readonly cwd?: string;
  readonly configFile?: string;
}

const ALIASES: Record<string, string> = { update: 'up', pre: 'preview', down: 'destroy', dn: 'destroy' };

export function parseInvocation(args: readonly string[]): Invocation {
  const text = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    args: [...args],
    strict: false,
    // The last five flags are listed only so that their values are not mistaken for the subcommand.
    options: {
      stack: { ...text, short: 's' },
      cwd: { ...text, short: 'C' },
      'config-file': text,
      verbose: { ...text, short: 'v' },
      color: text,
      tracing: text,
      profiling: text,
      memprofilerate: text,
    },
  });
  const valueOf = (flag: string): string | undefined => {
    const value = values[flag];
    return typeof value === 'string' ? value.replace(/^=/, '') : undefined;
  };
  const [verb] = values.help || values.h ? [] : positionals;
  return {
    verb: verb && (ALIASES[verb] ?? verb),
    stack: valueOf('stack'),
    cwd: valueOf('cwd'),
    configFile: valueOf('config-file'),
  };
}

export function startsPlugins({ verb = '' }: Invocation): boolean {
  return ['up', 'preview', 'refresh', 'destroy', 'import', 'watch'].includes(verb);
}
