import { readdirSync, readFileSync } from 'node:fs';
import type execa from 'execa';
import { type Argv, run } from '../lab/processes';
import { markdownTable, median } from './report';

interface Share {
  readonly cpuSeconds: number;
  readonly peakMiB: number;
}

/** The time and memory that one run of Pulumi used. */
export interface Usage {
  readonly seconds: number;
  readonly stdout: string;
  /** The peak of the memory of all its processes together. */
  readonly peakMiB: number;
  /** What its processes wrote to files. Nearly all of it is checkpoints of the state. */
  readonly writtenMiB: number;
  /** The usage by the role of each process. */
  readonly shares: ReadonlyMap<string, Share>;
}

const SAMPLE_MS = 100;
const TICKS_A_SECOND = 100;
const PAGES_A_MIB = 256;

export function partOf(commandLine: string): string {
  const plugin = /(?:pulumi-resource-|stand-ins\.cjs\0)(command|tls|proxmoxve|kubernetes)\b/.exec(commandLine)?.[1];
  if (plugin) return `\`${plugin}\` plugin`;
  if (commandLine.includes('dynamic-provider')) return 'Dynamic provider';
  if (commandLine.includes('pulumi/cmd/run')) return 'Program';
  return commandLine.includes('pulumi-language-') ? 'Language host' : 'Engine';
}

/** Reads a file of /proc. The result is empty if the process has just ended. */
function procFile(pid: string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** Watches the descendants that this process starts from here on. */
class Watcher {
  peakMiB = 0;
  private readonly strangers = new Set(readdirSync('/proc'));
  private readonly ours = new Map<string, Share & { readonly part: string }>();

  sample(): void {
    let totalMiB = 0;
    for (const pid of readdirSync('/proc').filter((one) => !this.strangers.has(one))) {
      // The process name may contain spaces, so the fields are counted from its end. See proc_pid_stat(5).
      const fields = procFile(pid, 'stat').split(') ').at(-1)?.split(' ') ?? [];
      const [parent = '', user, system, pages] = [1, 11, 12, 21].map((i) => fields[i]);
      if (!this.ours.has(pid) && !this.ours.has(parent) && parent !== `${process.pid}`) this.strangers.add(pid);
      const commandLine = this.strangers.has(pid) ? '' : procFile(pid, 'cmdline');
      if (!commandLine || !pages) continue;
      const mebibytes = Number(pages) / PAGES_A_MIB;
      totalMiB += mebibytes;
      this.ours.set(pid, {
        part: partOf(commandLine),
        cpuSeconds: (Number(user) + Number(system)) / TICKS_A_SECOND,
        peakMiB: Math.max(mebibytes, this.ours.get(pid)?.peakMiB ?? 0),
      });
    }
    this.peakMiB = Math.max(this.peakMiB, totalMiB);
  }

  shares(): Map<string, Share> {
    const shares = new Map<string, Share>();
    for (const { part, cpuSeconds, peakMiB } of this.ours.values()) {
      const sum = shares.get(part) ?? { cpuSeconds: 0, peakMiB: 0 };
      shares.set(part, { cpuSeconds: sum.cpuSeconds + cpuSeconds, peakMiB: Math.max(sum.peakMiB, peakMiB) });
    }
    return shares;
  }
}

/** The count includes the descendants that have ended. See proc_pid_io(5). */
const mebibytesWritten = (): number => Number(/^write_bytes: (\d+)/m.exec(procFile('self', 'io'))?.[1]) / 2 ** 20;

export async function runWatched(argv: Argv, options: execa.Options): Promise<Usage> {
  const watcher = new Watcher();
  const timer = setInterval(() => watcher.sample(), SAMPLE_MS);
  const [started, written] = [performance.now(), mebibytesWritten()];
  const stdout = await run(argv, { ...options, stdin: 'ignore' }).finally(() => clearInterval(timer));
  return {
    seconds: (performance.now() - started) / 1000,
    stdout,
    peakMiB: watcher.peakMiB,
    writtenMiB: mebibytesWritten() - written,
    shares: watcher.shares(),
  };
}

/** Renders a table with a column of medians for each kind of run. */
export function profileTable(columns: Readonly<Record<string, readonly Usage[]>>): string {
  const kinds = Object.values(columns);
  const parts = new Set(kinds.flat().flatMap(({ shares }) => [...shares.keys()]));
  const cell = (part: string, runs: readonly Usage[]): string => {
    const shares = runs.flatMap((usage) => usage.shares.get(part) ?? []);
    if (shares.length === 0) return '';
    const middle = (key: keyof Share): number => median(shares.map((share) => share[key]));
    return `${middle('cpuSeconds').toFixed(1)} s, ${Math.round(middle('peakMiB'))} MiB`;
  };
  const rows = [...parts].map((part) => [part, ...kinds.map((runs) => cell(part, runs))]);
  const elapsed = kinds.map((runs) => `${median(runs.map(({ seconds }) => seconds)).toFixed(1)} s`);
  return markdownTable(['CPU time and peak memory', ...Object.keys(columns)], [...rows, ['Time elapsed', ...elapsed]]);
}
