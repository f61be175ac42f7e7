// The record of the commit on which each scenario last passed, from which an interrupted full run goes on.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';

export const RECORD_FILE = 'test/lab/passed.json';

export interface Pass {
  readonly scenario: string;
  /** Those of the lab's plugins that were the real ones, and not stand-ins. */
  readonly realPlugins: readonly string[];
  readonly commit: string;
  readonly seconds: number;
  readonly tests: number;
  readonly skipped: number;
}

export const fileOf = (scenario: string): string => `test/lab/${scenario}.scenario.ts`;

/** A change to any other file may change what a scenario does. */
const UNUSED_BY_SCENARIOS = ['*.md', 'bench', '*.test.ts', '*.snap', fileOf('*'), RECORD_FILE];

const keyOf = ({ scenario, realPlugins }: Pass): string => [scenario, ...realPlugins].join(' ');

export class PassRecord {
  private readonly file: string;

  constructor(private readonly checkout: string) {
    this.file = join(checkout, RECORD_FILE);
  }

  passesOf(scenario: string): Pass[] {
    return this.read().filter((pass) => pass.scenario === scenario);
  }

  /** Replaces the scenario's earlier pass with the same plugins. */
  add(pass: Pass): void {
    const all = [...this.read().filter((other) => keyOf(other) !== keyOf(pass)), pass];
    const lines = all.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)).map((one) => `  ${JSON.stringify(one)}`);
    writeFileSync(this.file, `[\n${lines.join(',\n')}\n]\n`);
  }

  head(): string {
    return this.git('rev-parse', '--short=12', 'HEAD').stdout;
  }

  /** Tells whether the scenario and all that it runs are as they were in `commit`. */
  isUnchangedSince(commit: string, scenario: string): boolean {
    const shared = ['.', ...UNUSED_BY_SCENARIOS.map((path) => `:!${path}`)];
    return [shared, [fileOf(scenario)]].every(
      (paths) =>
        !this.git('diff', '--quiet', commit, '--', ...paths).failed &&
        !this.git('ls-files', '--others', '--exclude-standard', '--', ...paths).stdout,
    );
  }

  hasCurrentPass(scenario: string): boolean {
    return this.passesOf(scenario).some(({ commit }) => this.isUnchangedSince(commit, scenario));
  }

  private read(): Pass[] {
    return existsSync(this.file) ? (JSON.parse(readFileSync(this.file, 'utf8')) as Pass[]) : [];
  }

  private git(...args: string[]): execa.ExecaSyncReturnValue {
    return execa.sync('git', args, { cwd: this.checkout, reject: false });
  }
}
