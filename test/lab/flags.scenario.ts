// The real programs judge the inputs that `validate` accepts and refuses. The lab need not be up.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import { entriesOf, typeOf } from '../../components/clusters/shared/flags/table';
import { binaryFacts } from '../../scripts/flags/binaries';
import { BAD, GOOD, problemsWith } from '../components/clusters/shared/flags/inputs';
import { binOf, etcdOf } from './support/control-plane';
import { startPrograms, verdictOf } from './support/programs';

jest.setTimeout(1_500_000);

let programs: Awaited<ReturnType<typeof startPrograms>>;
beforeAll(async () => {
  programs = await startPrograms(await binOf('1-36-7'), await etcdOf(36));
});
afterAll(() => programs?.stop());

test.concurrent.each(GOOD)('%s starts with the good input', async (target, input) => {
  const { accepted, log } = await programs.judge(target, input);
  expect(accepted || log.slice(-2000)).toBe(true);
  expect(problemsWith(target, input)).toEqual([]);
});

test.concurrent.each(BAD.map(([target, input]) => [target, input] as const))(
  '%s gives up on %j',
  async (target, input) => {
    const { accepted } = await programs.judge(target, input);
    expect(accepted).toBe(false);
    expect(problemsWith(target, input)).not.toEqual([]);
  },
);

describe.each([
  [33, '1-33-9'],
  [34, '1-34-10'],
  [36, '1-36-7'],
])('the table of Kubernetes 1.%i', (minor, release) => {
  test.concurrent('has the flags, types and names that the programs print', async () => {
    const facts = await binaryFacts(await binOf(release));
    // A gate's default can differ between the programs.
    const differing = facts.filter(([section, type, name]) =>
      section === 'gate' ? !typeOf(section, name, minor) : typeOf(section, name, minor) !== type,
    );
    expect(differing).toEqual([]);
    for (const section of ['apiServer', 'controllerManager', 'scheduler', 'kubelet', 'admissionPlugin'] as const) {
      const printed = new Set(facts.filter(([other]) => other === section).map(([, , name]) => name));
      expect(new Set(entriesOf(section, minor).map(({ name }) => name))).toEqual(printed);
    }
  });

  test.concurrent('has the feature gates that are locked', async () => {
    const locked = entriesOf('gate', minor).filter(({ type }) => type.startsWith('locked'));
    const flipped = locked.map(({ name, type }) => `${name}=${type === 'locked-off'}`);
    const argv = [join(await binOf(release), 'kube-scheduler'), `--feature-gates=${flipped}`, '--secure-port=0'];
    const { log } = await verdictOf(argv, tmpdir(), /Serving securely/);
    expect(locked.filter(({ name }) => !log.includes(`cannot set feature gate ${name} `))).toEqual([]);
  });

  test.concurrent("has etcd's flags", async () => {
    const etcd = await etcdOf(minor);
    const { stdout } = await execa('unshare', ['--net', etcd, '--help']);
    const listed = [...stdout.matchAll(/^ {2}--([\w-]+)/gm)].map(([, name]) => name);
    expect(listed.length).toBeGreaterThan(80);
    expect(listed.filter((name) => !typeOf('etcd', name, minor))).toEqual([]);

    const samples = { bool: 'true', duration: '1s', urls: 'http://127.0.0.1:1', string: undefined };
    const typed = entriesOf('etcd', minor).filter(({ type }) => type !== 'string');
    await execa('unshare', ['--net', etcd, ...typed.map(({ name, type }) => `--${name}=${samples[type] ?? 1}`)]);
  });
});
