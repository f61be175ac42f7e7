// The record of the commit on which each scenario last passed, from which an interrupted full run goes on.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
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

const TEST_CODE = 'test/*.ts';
/** The import rules keep the program from using this folder, so it runs only if a scenario imports or calls it. */
const COMMAND_LINE = 'automation';
const USES_COMMAND_LINE = /\bautomation\b|proxmox-eksd['"` ]/;
/** A change to any other file may change what every scenario does. */
const NOT_USED_BY_ALL = ['*.md', '*.snap', 'bench', 'scripts/scenarios', COMMAND_LINE, TEST_CODE, RECORD_FILE];

const nameOf = (path: string): string => basename(path.replace(/(\/index)?\.ts$/, ''));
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
    const shared = ['.', ...NOT_USED_BY_ALL.map((path) => `:!${path}`)];
    const testCode = this.testCodeOf(scenario);
    const usesCommandLine = testCode.some((file) => USES_COMMAND_LINE.test(this.textOf(file)));
    return [shared, usesCommandLine ? [...testCode, COMMAND_LINE] : testCode].every(
      (paths) =>
        !this.git('diff', '--quiet', commit, '--', ...paths).failed &&
        !this.git('ls-files', '--others', '--exclude-standard', '--', ...paths).stdout,
    );
  }

  hasCurrentPass(scenario: string): boolean {
    return this.passesOf(scenario).some(({ commit }) => this.isUnchangedSince(commit, scenario));
  }

  /** Finds the scenario's helpers by their names and not by imports, since some are started as programs. */
  private testCodeOf(scenario: string): string[] {
    const candidates = this.git('ls-files', '--', TEST_CODE).stdout.split('\n');
    const used = new Set([fileOf(scenario)]);
    for (const file of used) {
      const strings = this.textOf(file).match(/'[\w./-]*[./][\w./-]+'/g) ?? [];
      const names = strings.map((text) => nameOf(text.slice(1, -1)));
      for (const candidate of candidates) if (names.includes(nameOf(candidate))) used.add(candidate);
    }
    return [...used];
  }

  private textOf(file: string): string {
    const path = join(this.checkout, file);
    return existsSync(path) ? readFileSync(path, 'utf8') : '';
  }

  private read(): Pass[] {
    return existsSync(this.file) ? (JSON.parse(readFileSync(this.file, 'utf8')) as Pass[]) : [];
  }

  private git(...args: string[]): execa.ExecaSyncReturnValue {
    return execa.sync('git', args, { cwd: this.checkout, reject: false });
  }
}
