// What Kubernetes' programs say about their own flags.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import { type Program, PROGRAM_NAMES } from '../../components/clusters/shared/flags/program';
import type { Section } from '../../components/clusters/shared/flags/table';

export type Fact = readonly [section: Section, type: string, name: string];

type KubernetesProgram = Exclude<Program, 'etcd'>;

/** With these flags, each program logs all its flags and then gives up. */
const GIVING_UP: Record<KubernetesProgram, string[]> = {
  apiServer: ['--cert-dir=.'],
  controllerManager: ['--secure-port=0'],
  scheduler: ['--secure-port=0'],
  kubelet: ['--root-dir=.', '--cert-dir=.', '--client-ca-file=missing'],
};

async function outputOf(binary: string, flags: string[]): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'flags-'));
  const options = { cwd, all: true, reject: false, timeout: 60_000, extendEnv: false, env: { PATH: process.env.PATH } };
  const { all = '' } = await execa('unshare', ['--net', binary, ...flags], options);
  await rm(cwd, { recursive: true });
  return all;
}

function typeOfDefault(value: string): string {
  if (/^(true|false)$/.test(value)) return 'bool';
  if (/^\d+$/.test(value)) return 'int';
  return /^\d\w*s$/.test(value) ? 'duration' : 'string';
}

async function* factsOf(bin: string, program: KubernetesProgram): AsyncIterable<Fact> {
  const binary = join(bin, PROGRAM_NAMES[program]);
  const [help, log] = await Promise.all([
    outputOf(binary, ['--help']),
    outputOf(binary, ['--v=1', ...GIVING_UP[program]]),
  ]);
  const types = new Map(
    [...help.matchAll(/^ +(?:-\w, )?--([\w-]+) (\S+) {2}/gm)].map(([, name, type]) => [name, type]),
  );
  const flags = [...log.matchAll(/FLAG: --([\w-]+)="(.*)"$/gm)];
  if (flags.length === 0) throw new Error(`${binary} did not log its flags: ${log}`);
  // The help leaves out deprecated flags, and gives no type for a boolean.
  for (const [, name = '', value = ''] of flags) {
    const guessed = typeOfDefault(value);
    yield [program, guessed === 'bool' ? guessed : (types.get(name) ?? guessed), name];
  }

  for (const [, name = '', isOn] of help.matchAll(/(\w+)=true\|false \(\w+ - default=(true)?/g)) {
    yield ['gate', isOn ? 'on' : 'off', name];
  }
  const lists = {
    admissionPlugin: /list of admission plugins: (\w+(?:, \w+)*)/g,
    controller: /All controllers: (.*)/g,
    cipherSuite: /(?:Preferred|Insecure) values: (\w+(?:, \w+)*)/g,
  };
  for (const [section, pattern] of Object.entries(lists)) {
    for (const [, names = ''] of help.matchAll(pattern)) {
      for (const name of names.split(', ')) yield [section as Section, 'name', name];
    }
  }
}

/** Runs the programs in the folder `bin`, each without a network. */
export async function binaryFacts(bin: string): Promise<Fact[]> {
  const facts: Fact[] = [];
  for (const program of Object.keys(GIVING_UP) as KubernetesProgram[]) {
    for await (const fact of factsOf(bin, program)) facts.push(fact);
  }
  return facts;
}
