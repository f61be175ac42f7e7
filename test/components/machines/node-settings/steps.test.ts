import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { nodeSettings, settingsClaim } from '../../../../components/machines/node-settings/steps';
import { turnsOf } from '../../../../components/machines/node-settings/turns';
import { execute, runScript } from '../../../../lib/ssh/session';
import { buildRepository } from '../../../support/apt-repository';
import { failureOf } from '../../../support/refusal';
import { Machine } from './machine';

jest.mock('../../../../lib/ssh/session');
jest.mock('../../../../lib/retry', () => ({
  ...jest.requireActual('../../../../lib/retry'),
  waitFor: (_what, _seconds, attempt) => attempt(),
}));

const describeOn = (path: string) => (existsSync(path) ? describe : describe.skip);

let machine: Machine;
let warnings: string[];
let repository: string;

beforeAll(() => void (repository = mkdtempSync(join(tmpdir(), 'repository-'))));
afterAll(() => rmSync(repository, { recursive: true }));

beforeEach(() => {
  machine = new Machine(repository);
  warnings = [];
  machine.write('proc/sys/net/core/somaxconn', '4096\n');
  jest.spyOn(console, 'warn').mockImplementation((text) => void warnings.push(text));
  jest.mocked(execute).mockResolvedValue('');
  jest.mocked(runScript).mockImplementation(async (node, _login, script, values) => machine.run(node, script, values));
});
afterEach(() => machine.remove());

const inputsOf = (settings: object, more = {}): any => ({
  ...{ name: 'w-01', owner: 'pool', role: 'worker', isDualStack: false, incarnation: 'a', isNew: true },
  login: { host: '127.0.0.1' },
  apt: { MIRROR_CA: '', APT_FROM: [], APT_TO: [], PROXY: [] },
  settings: { packages: [], kernelModules: [], sysctls: {}, ...settings },
  ...more,
});
const apply = (settings: object, more = {}) => nodeSettings.create(inputsOf(settings, more));
const undo = (more = {}) => settingsClaim.delete(inputsOf({}, more), 'id');

const sysctl = (key: string) => machine.read(`proc/sys/${key.replaceAll('.', '/')}`);
const BACKLOG = 'net.core.somaxconn';
const SYSCTL_FILE = 'etc/sysctl.d/zz-proxmox-eksd.conf';

describeOn('/usr/bin/apt-get')('sysctls', () => {
  test('return to the value from before the first change, when the last entry goes', async () => {
    await apply({ sysctls: { [BACKLOG]: '100' } });
    await apply({ sysctls: { [BACKLOG]: '200' } });
    expect([sysctl(BACKLOG), machine.read(SYSCTL_FILE)]).toEqual(['200', `${BACKLOG} = 200`]);
    await undo();
    expect([sysctl(BACKLOG), machine.read(SYSCTL_FILE)]).toEqual(['4096', undefined]);
  });

  test("return to another file's value, and stay if the cluster needs them", async () => {
    machine.write('proc/sys/net/ipv4/ip_forward', '0\n');
    await apply({ sysctls: { [BACKLOG]: '100', 'net.ipv4.ip_forward': '1' } });
    machine.write('etc/sysctl.d/50-site.conf', `${BACKLOG} = 7\n`);
    await undo();
    expect([sysctl(BACKLOG), sysctl('net.ipv4.ip_forward')]).toEqual(['7', '1']);
  });

  test('keep their text, and a dot in the name of an interface', async () => {
    const [before, after] = ['|/bin/a "$(exit 1)" \\ `b`', "|/bin/it's $HOME \\n *"];
    machine.write('proc/sys/net/eth0.1/text', before);
    await apply({ sysctls: { 'net.eth0/1.text': after } });
    expect(machine.read('proc/sys/net/eth0.1/text')).toBe(after);
    await undo();
    expect(machine.read('proc/sys/net/eth0.1/text')).toBe(before);
  });

  test('that displace each other return to the one that was in force', async () => {
    machine.write('proc/sys/vm/dirty_bytes', '0');
    machine.write('proc/sys/vm/dirty_ratio', '20');
    await apply({ sysctls: { 'vm.dirty_bytes': '65536' } });
    machine.write('proc/sys/vm/dirty_ratio', '0');
    await apply({ sysctls: { 'vm.dirty_ratio': '5' } });
    expect(sysctl('vm.dirty_ratio')).toBe('5');
    await undo();
    expect(sysctl('vm.dirty_ratio')).toBe('20');
  });

  test('of another component stay', async () => {
    await apply({ sysctls: { [BACKLOG]: '100' } });
    await apply({ sysctls: { [BACKLOG]: '100' } }, { owner: 'all/nodes' });
    await undo();
    expect(sysctl(BACKLOG)).toBe('100');
    await undo({ owner: 'all/nodes' });
    expect(sysctl(BACKLOG)).toBe('4096');
  });

  test('with a misspelt name fail before any package is looked for', async () => {
    const failure = await failureOf(apply({ packages: ['tool'], sysctls: { [BACKLOG]: '1', 'net.core.somax': '1' } }));
    expect(failure).toMatch(/no sysctl net\.core\.somax;[^]*w-01 keeps the settings that it had/);
    expect(sysctl(BACKLOG)).toBe('4096');
  });

  test('that cut the node off are not kept for a boot, and its timer takes them back', async () => {
    await apply({ sysctls: { [BACKLOG]: '100' } });
    jest.mocked(execute).mockResolvedValueOnce('').mockRejectedValue(new Error('timed out'));
    expect(await failureOf(apply({ sysctls: { [BACKLOG]: '0' } }))).toContain('returns to its former sysctls');
    expect([sysctl(BACKLOG), machine.read(SYSCTL_FILE)]).toEqual(['0', `${BACKLOG} = 100`]);
    machine.shell('bash "$ROOT/run/proxmox-eksd-rollback.sh"');
    expect(sysctl(BACKLOG)).toBe('100');
  });

  test('that make the kubelet unhealthy are taken back', async () => {
    machine.write('proc/sys/net/core/fatal', '0');
    const withNoPatience = { apt: { ...inputsOf({}).apt, TIMEOUT_FACTOR: 0 } };
    const failure = await failureOf(apply({ sysctls: { 'net.core.fatal': '1' } }, withNoPatience));
    expect(failure).toContain('the kubelet to be healthy');
    expect(sysctl('net.core.fatal')).toBe('0');
  });
});

describeOn('/usr/bin/apt-get')('kernel modules', () => {
  const isLoaded = (name: string) => machine.read(`sys/module/${name}/initstate`) !== undefined;
  const BOOT_FILE = 'etc/modules-load.d/proxmox-eksd.conf';

  test('are loaded before the sysctls that they bring, even if only the sysctl is listed', async () => {
    machine.write('modules/ip_vs/proc/sys/net/ipv4/vs/conntrack', '0');
    await apply({ sysctls: { 'net.ipv4.vs.conntrack': '1' } });
    expect([sysctl('net.ipv4.vs.conntrack'), machine.read(BOOT_FILE)]).toEqual(['1', 'ip_vs']);
  });

  test('are unloaded only if we loaded them and nothing uses them', async () => {
    const kernelModules = ['br_netfilter', 'busy', 'driver', 'earlier', 'idle', 'in_file', 'wireguard'];
    for (const name of kernelModules) machine.write(`modules/${name}/unused`, '');
    machine.write('sys/module/earlier/initstate', '');
    await apply({ kernelModules });
    machine.write('sys/module/busy/busy', '');
    machine.write('links/wireguard', '5: wg0');
    machine.write('etc/modules-load.d/site.conf', 'in-file\n');
    machine.shell('cd "$ROOT/sys/module/driver"; mkdir -p drivers/pci:x; ln -s .. drivers/pci:x/0000:00:01.0');
    await undo();
    expect(kernelModules.filter((name) => !isLoaded(name))).toEqual(['idle']);
    expect(machine.read(BOOT_FILE)).toBeUndefined();
    expect(warnings.join().match(/\w+(?= is in use)/g)).toEqual(['busy', 'driver', 'wireguard']);
  });

  test.each([
    ['iscsi_tpc', 'the kernel has no module iscsi_tpc'],
    ['softdog', 'blacklists the module softdog'],
  ])('%s is refused before any is loaded', async (name, message) => {
    for (const known of ['a', 'softdog']) machine.write(`modules/${known}/unused`, '');
    expect(await failureOf(apply({ kernelModules: ['a', name] }))).toContain(message);
    expect(isLoaded('a')).toBe(false);
  });
});

describeOn('/usr/bin/apt-get')('packages', () => {
  beforeAll(() => {
    const index = buildRepository(repository, [
      { Package: 'tool', Depends: 'libtool, libshared', postinst: 'echo "$NEEDRESTART_SUSPEND" >"$ROOT/suspended"' },
      ...['libtool', 'libshared', 'curl', 'containerd', 'pinned'].map((Package) => ({ Package })),
      { Package: 'pinned', Version: '2' },
      { Package: 'site', Depends: 'libshared' },
      { Package: 'rival', Conflicts: 'site', Provides: 'virtual' },
      { Package: 'compose', Depends: 'containerd' },
      { Package: 'broken', Depends: 'libtool', postinst: 'exit 1' },
    ]);
    writeFileSync(join(repository, 'Packages'), index);
  });
  const installed = () =>
    machine.shell(`dpkg-query -Wf '\${Package}=\${Version} \${Status}\n' | awk '$2 == "install" { print $1 }' | xargs`);
  const byHand = (name: string) => machine.shell(`apt-get update && apt-get --yes install ${name}`);

  test('go with the dependencies that they brought, but for what the cluster needs or the node had', async () => {
    byHand('pinned');
    await apply({ packages: ['curl', 'pinned', 'tool'] });
    expect(installed()).toBe('curl=1 libshared=1 libtool=1 pinned=2 tool=1');
    expect(machine.read('suspended')).toBe('1');
    await undo();
    expect(installed()).toBe('curl=1 pinned=2');
  });

  test('stay while another package depends on them', async () => {
    await apply({ packages: ['libshared', 'tool'] });
    byHand('site');
    await undo();
    expect(installed()).toBe('libshared=1 site=1');
    expect(warnings).toEqual(['w-01: libshared stays installed, as another package depends on it']);
  });

  test('follow their version, and hold it through an upgrade', async () => {
    await apply({ packages: ['pinned'] });
    await apply({ packages: ['pinned=1*'] });
    machine.shell('apt-get --yes upgrade');
    expect(installed()).toBe('pinned=1');
  });

  test('can replace one that the same edit removes', async () => {
    await apply({ packages: ['site'] });
    await apply({ packages: ['rival'] });
    expect(installed()).toBe('rival=1');
  });

  test.each([
    ['too.', 'Unable to locate package too.'],
    ['pinned=3', "Version '3' for 'pinned' was not found"],
    ['rival', 'apt would remove site'],
    ['compose', 'depends on containerd'],
    ['broken', 'error processing package broken'],
  ])('%s fails, and leaves the node as it was', async (entry, message) => {
    byHand('site');
    expect(await failureOf(apply({ packages: ['tool', entry], sysctls: { [BACKLOG]: '1' } }))).toContain(message);
    expect([installed(), sysctl(BACKLOG)]).toEqual(['libshared=1 site=1', '4096']);
  });

  test('must be named by their real name', async () => {
    expect(await failureOf(apply({ packages: ['virtual'] }))).toContain('virtual is a virtual package');
  });
});

describe('undoing the settings', () => {
  test('only warns of a dead machine', async () => {
    jest.mocked(execute).mockRejectedValue(new Error('timed out'));
    await undo();
    expect(warnings).toEqual([expect.stringContaining('of w-01 were not undone: timed out')]);
  });

  test("fails on a VM that stays, but doesn't block the removal of a machine of the user's own", async () => {
    jest.mocked(runScript).mockRejectedValue(new Error('dpkg was interrupted'));
    await undo({ owner: 'own', incarnation: '' });
    expect(warnings).toEqual([expect.stringContaining('dpkg was interrupted')]);
    expect(await failureOf(undo({ owner: 'staying' }))).toContain('dpkg was interrupted');
  });
});

test('an undone edit is a new attempt, and a new login is not', async () => {
  const olds = { ...inputsOf({ packages: ['typo'] }), result: 'first' };
  const resultOf = async (news) => (await settingsClaim.update(olds, news, 'id')).result;
  expect(await resultOf(inputsOf({}))).not.toBe('first');
  expect(await resultOf({ ...olds, login: { ...olds.login, privateKey: 'new' } })).toBe('first');
});

describe('turns', () => {
  async function runningAtEachStart(owners: string[], isControlPlane: boolean) {
    let running = 0;
    const counts = [];
    const work = async () => {
      counts.push(++running);
      await new Promise(setImmediate);
      running--;
    };
    await Promise.all(owners.map((owner) => turnsOf(owner, isControlPlane).run('node', work)));
    return counts;
  }

  test('take the control planes of all pools one at a time', async () => {
    expect(await runningAtEachStart(['a', 'b', 'c'], true)).toEqual([1, 1, 1]);
  });

  test('take the first worker alone, and then five at a time', async () => {
    const counts = await runningAtEachStart(Array(12).fill('large'), false);
    expect([counts.slice(0, 3), Math.max(...counts)]).toEqual([[1, 1, 2], 5]);
  });

  test('end with the first failure', async () => {
    const [turns, second] = [turnsOf('failing', false), jest.fn()];
    const runs = [turns.run('w-01', () => Promise.reject(new Error('refused'))), turns.run('w-02', second)];
    expect(await Promise.all(runs.map(failureOf))).toEqual([
      'refused',
      'w-02 was left as it is, because the settings failed on w-01',
    ]);
    expect(second).not.toHaveBeenCalled();
  });
});
