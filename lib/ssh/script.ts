import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

export type ScriptValues = Readonly<Record<string, string | number | boolean | readonly string[]>>;

export interface Script {
  /** Names the step in errors and in the node's log. */
  readonly step: string;
  /** Absolute paths: the libraries, then the script that calls them. */
  readonly files: readonly string[];
  readonly seconds: number;
  /** Multiplies the timeouts inside the script. */
  readonly timeoutFactor?: number;
}

const PRELUDE = join(__dirname, 'scripts/prelude.sh');

/** Makes a Script of `<step>.sh` and its libraries in the `scripts` folder of `directory`. */
export function script(directory: string, step: string, seconds: number, libraries: readonly string[] = []): Script {
  return { step, seconds, files: [...libraries, step].map((name) => resolve(directory, 'scripts', `${name}.sh`)) };
}

/** The script for a machine that may be `timeoutFactor` times slower than usual. */
export function withTimeoutFactor(usual: Script, timeoutFactor = 1): Script {
  return timeoutFactor === 1 ? usual : { ...usual, seconds: usual.seconds * timeoutFactor, timeoutFactor };
}

export const quote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** The command that runs a script. It holds no value but the node's name, because errors and `ps` show it. */
export function commandLine({ step, seconds }: Script, node: string): string {
  return `sudo -n timeout --kill-after=10 ${seconds} bash -s -- ${quote(node)} ${quote(step)}`;
}

/** The text for `commandLine`'s standard input. The braces make bash read all of it before any command can. */
export function scriptText({ files, timeoutFactor }: Script, values: ScriptValues): string {
  return textOf([PRELUDE, ...files], timeoutFactor ? { ...values, TIMEOUT_FACTOR: timeoutFactor } : values);
}

export function textOf(files: readonly string[], values: ScriptValues): string {
  const assignments = Object.entries(values).map(([name, value]) =>
    typeof value === 'object' ? `${name}=(${value.map(quote).join(' ')})` : `${name}=${quote(String(value))}`,
  );
  return ['{', ...assignments, ...files.map(source), '} </dev/null', ''].join('\n');
}

const sources = new Map<string, string>();

// Comments are left out, because the state holds the text for every node, and a script runs again when its text changes.
function source(file: string): string {
  const text = sources.get(file) ?? readFileSync(file, 'utf8').replace(/^\s*(#.*)?\n/gm, '');
  sources.set(file, text);
  return text;
}
