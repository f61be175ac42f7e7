// `npm run test:lab -- --all [NAME...]`: runs each scenario in a new lab, and records those that pass.
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import { LabError, reportFailure } from '../../lab/errors';
import { projectDir } from '../../lab/paths';
import { say } from '../../lab/progress';
import { findPlugins } from '../../lab/toolchain/tools';
import { fileOf, PassRecord, RECORD_FILE } from './record';

const SCENARIO_HOURS = 3;
const TIMED_OUT = 124;
const FOLDER = join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'proxmox-eksd-all');
const ALL = readdirSync(join(projectDir, 'test/lab')).flatMap((file) => /^(.+)\.scenario\.ts$/.exec(file)?.[1] ?? []);

const LABS = Number(process.env.LABS || 1);

const record = new PassRecord(projectDir);
const realPlugins = findPlugins().flatMap(({ name, origin }) => (origin === 'official' ? name : []));

/** Returns false if the scenario fails. */
async function runScenario(scenario: string, lab: number): Promise<boolean> {
  const [logFile, resultFile] = [join(FOLDER, `${scenario}.log`), join(FOLDER, `${scenario}.json`)];
  const [commit, started, log] = [record.head(), Date.now(), openSync(logFile, 'w')];
  const wasCommitted = record.isUnchangedSince(commit, scenario);
  say(`${scenario}: running, with its log in ${logFile}`);
  const args = ['--all', '--runTestsByPath', fileOf(scenario), '--json', '--outputFile', resultFile];
  // Unlike execa's own option, `timeout` also ends what the script has started.
  const { failed, exitCode } = await execa('timeout', [`${SCENARIO_HOURS}h`, 'scripts/test-lab.sh', ...args], {
    cwd: projectDir,
    env: { XDG_STATE_HOME: join(FOLDER, `${lab}`) },
    stdio: ['ignore', log, log],
    reject: false,
  }).finally(() => closeSync(log));

  const seconds = Math.round((Date.now() - started) / 1000);
  if (failed) {
    say(
      `${scenario}: FAILED after ${seconds} s${exitCode === TIMED_OUT ? ', which is the limit for one scenario' : ''}`,
    );
    return false;
  }
  const result = JSON.parse(readFileSync(resultFile, 'utf8')) as { numPassedTests: number; numPendingTests: number };
  rmSync(resultFile);
  const { numPassedTests: tests, numPendingTests: skipped } = result;
  if (tests === 0) {
    say(`${scenario}: skipped; docs/testing.md says what it needs`);
  } else if (wasCommitted && record.isUnchangedSince(commit, scenario)) {
    record.add({ scenario, realPlugins, commit, seconds, tests, skipped });
    say(`${scenario}: passed in ${seconds} s`);
  } else {
    say(`${scenario}: passed in ${seconds} s, but is not recorded, as the checkout has changes that are not committed`);
  }
  return true;
}

/** Those that have never passed come first, as they are the likeliest to need a fix. Then come the longest. */
function dueScenarios(): string[] {
  const secondsOf = (name: string): number => record.passesOf(name)[0]?.seconds ?? Number.MAX_SAFE_INTEGER;
  return ALL.filter((name) => !record.hasCurrentPass(name)).sort((a, b) => secondsOf(b) - secondsOf(a));
}

async function main(names: readonly string[]): Promise<void> {
  if (!Number.isInteger(LABS) || LABS < 1)
    throw new LabError('Set LABS to the number of labs to run at once, such as 4.');
  const unknown = names.filter((name) => !ALL.includes(name));
  if (unknown.length > 0)
    throw new LabError(`There is no scenario ${unknown.join(', ')}. Choose from ${ALL.join(', ')}.`);
  const queue = names.length > 0 ? [...new Set(names)] : dueScenarios();
  if (names.length === 0)
    say(`${ALL.length - queue.length} of ${ALL.length} scenarios have passed on this code, by ${RECORD_FILE}.`);

  mkdirSync(FOLDER, { recursive: true });
  const failures: string[] = [];
  const runLab = async (lab: number): Promise<void> => {
    for (let next = queue.shift(); next; next = queue.shift()) if (!(await runScenario(next, lab))) failures.push(next);
  };
  await Promise.all(Array.from({ length: LABS }, (_, i) => runLab(i + 1)));
  if (failures.length > 0)
    throw new LabError(`These scenarios failed: ${failures.join(', ')}. Their logs are in ${FOLDER}.`);
}

main(process.argv.slice(2)).catch(reportFailure);
