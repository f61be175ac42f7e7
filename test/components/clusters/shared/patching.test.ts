import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parsePendingUpdates } from '../../../../components/clusters/shared/patching/status';
import {
  firstPatch,
  nodePatch,
  nodeReboot,
  patchDownload,
} from '../../../../components/clusters/shared/patching/steps';
import { willDrain } from '../../../../lib/contracts/steps';
import { script } from '../../../../lib/ssh/script';
import { execute, runScript } from '../../../../lib/ssh/session';
import { buildRepository, releaseAsSecurity } from '../../../support/apt-repository';
import { failureOf } from '../../../support/refusal';
import { Machine } from '../../machines/node-settings/machine';

jest.mock('../../../../lib/ssh/session');
jest.mock('../../../../lib/retry', () => {
  const actual = jest.requireActual('../../../../lib/retry');
  return { ...actual, waitFor: (what, _seconds, attempt) => actual.waitFor(what, 0, attempt) };
});

const withApt = existsSync('/usr/bin/apt-get') ? describe : describe.skip;
const SHARED = join(__dirname, '../../../../components/clusters/shared');
const BOOT_ID = 'proc/sys/kernel/random/boot_id';
const ASK_FOR_RESTART = 'touch "$ROOT/run/reboot-required"';

let machine: Machine;
let repository: string;
let boots: number;
let obeysReboot: boolean;

function boot() {
  machine.write(BOOT_ID, `boot-${++boots}\n`);
  machine.shell('rm -rf "$ROOT"/run/* "$ROOT"/proc/[0-9]*; mkdir -p "$ROOT/run"');
}

function publish(...packages: Record<string, string>[]) {
  writeFileSync(join(repository, 'Packages'), buildRepository(repository, packages));
  releaseAsSecurity(repository);
}

function install(...packages: Record<string, string>[]) {
  buildRepository(repository, packages);
  const files = packages.map(({ Package }) => `${repository}/${Package}_1.deb`);
  machine.shell(`dpkg --force-not-root,bad-path,unsafe-io --log=/dev/null --install ${files.join(' ')}`);
}

const installed = () => machine.shell(`dpkg-query --show --showformat='\${Package}=\${Version} '`);

beforeEach(() => {
  repository = mkdtempSync(join(tmpdir(), 'repository-'));
  machine = new Machine(repository);
  [boots, obeysReboot] = [0, true];
  boot();
  machine.write('proc/stat', 'btime 1000\n');
  machine.write('var/lib/proxmox-eksd/revision', 'joined');
  jest.mocked(runScript).mockImplementation(async (node, _login, step, values) => machine.run(node, step, values));
  jest.mocked(execute).mockImplementation(async (login, command) => {
    if (login.host === 'silent') throw new Error('no route to host');
    if (command.endsWith('systemctl reboot') && obeysReboot) boot();
    return `${machine.read(BOOT_ID)}\nrunning`;
  });
});
afterEach(() => {
  machine.remove();
  rmSync(repository, { recursive: true });
});

const MEANS = { apt: { MIRROR_CA: '', APT_FROM: [], APT_TO: [], PROXY: [] }, healthSeconds: 300 };
const inputs = (more = {}): any => ({
  ...{ ...MEANS, node: { name: 'w-01' }, incarnation: 'a', login: { host: '127.0.0.1' } },
  ...{ counter: 1, joinedAt: 0, ...more },
});
const patch = async () => (await nodePatch.create(inputs())).result;
const finish = () => nodeReboot.create(inputs({ rebootRequest: 'boot-1' }));

withApt('a node in its turn', () => {
  test('is updated undrained, and keeps its holds, pins and edited files', async () => {
    install({ Package: 'held' }, { Package: 'pinned' }, { Package: 'tool', conffile: 'one' });
    machine.shell('dpkg --force-not-root --log=/dev/null --set-selections <<<"held hold"');
    machine.write('etc/apt/preferences.d/proxmox-eksd', 'Package: pinned\nPin: version 1\nPin-Priority: 1001\n');
    machine.write('etc/tool.conf', 'edited');
    publish(...['held', 'pinned', 'libnew'].map((name) => ({ Package: name, Version: '2' })), {
      Package: 'tool',
      Version: '2',
      Depends: 'libnew',
      conffile: 'two',
    });
    expect(await patch()).toBe('');
    expect([installed(), machine.read('etc/tool.conf')]).toEqual(['held=1 libnew=2 pinned=1 tool=2', 'edited']);
  });

  test('gets keepalived only once it is drained, and restarts once however often the step runs', async () => {
    install({ Package: 'keepalived' });
    publish({ Package: 'keepalived', Version: '2' });
    expect([await patch(), installed()]).toEqual(['boot-1/1', 'keepalived=1']);
    await finish();
    await finish();
    expect([installed(), boots]).toEqual(['keepalived=2', 2]);
  });

  test('needs a restart if an update asks for one, and stops the roll if it does not really restart', async () => {
    install({ Package: 'tool' });
    publish({ Package: 'tool', Version: '2', postinst: ASK_FOR_RESTART });
    expect(await patch()).toBe('boot-1/1');
    obeysReboot = false;
    expect(await failureOf(finish())).toMatch(/w-01 to come back from its restart: it has not gone down/);
  });

  test('recovers from a dpkg that was killed', async () => {
    install({ Package: 'tool' });
    const killOnce = '[ -e "$ROOT/killed" ] || { touch "$ROOT/killed"; kill -9 $PPID; }';
    publish({ Package: 'tool', Version: '2', postinst: killOnce });
    expect(await failureOf(patch())).toContain('failed while trying to install the updates');
    expect(await patch()).toBe('');
    expect(machine.shell('dpkg-query --status tool')).toMatch(/Status: install ok installed[^]*Version: 2/);
  });
});

withApt('the download', () => {
  const due = ['silent', '127.0.0.1'].map((host) => ({ name: host, login: { host } }));
  const download = () => patchDownload.create({ ...MEANS, counters: {}, due } as any);

  test('installs nothing, passes over a silent node, and fails on a missing file', async () => {
    const warn = jest.spyOn(console, 'warn').mockImplementation();
    install({ Package: 'tool' });
    publish({ Package: 'tool', Version: '2' });
    await download();
    expect([installed(), machine.shell('ls "$ROOT"/var/cache/apt/archives')]).toEqual([
      'tool=1',
      expect.stringContaining('tool_2_all.deb'),
    ]);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('silent will download its updates in its turn'));

    publish({ Package: 'tool', Version: '3' });
    rmSync(join(repository, 'tool_3.deb'));
    expect(await failureOf(download())).toMatch(/tool_3.deb[^]*No node has been patched/);
  });
});

withApt('a new machine', () => {
  test('is updated and restarted before it joins, which a member never is', async () => {
    install({ Package: 'systemd' });
    publish({ Package: 'systemd', Version: '2' });
    expect([await firstPatch.create(inputs({ counter: 4 })), installed()]).toEqual([{ result: 0 }, 'systemd=1']);
    rmSync(join(machine.root, 'var/lib/proxmox-eksd/revision'));
    expect(await firstPatch.create(inputs({ counter: 4 }))).toEqual({ result: 4 });
    expect([installed(), boots]).toEqual(['systemd=2', 2]);
  });
});

test.each([
  ['a raised counter that needs no restart keeps the result', { counter: 3 }, '', 'old', 1],
  ['one that needs a restart drains', { counter: 3 }, 'new', 'new/3', 1],
  ['a lowered counter calls the restart off', { counter: 1 }, 'new', '', 0],
  ['a rebuilt node was patched before it joined', { counter: 3, incarnation: 'b', joinedAt: 3 }, 'new', '', 0],
  ['a raise after that is not missed', { counter: 3, incarnation: 'b', joinedAt: 2 }, 'new', 'new/3', 1],
])('%s', async (_title, edit, answer, rebootRequest, scripts) => {
  jest.mocked(runScript).mockReset().mockResolvedValue(answer);
  expect(await nodePatch.update(inputs({ counter: 2, result: 'old' }), inputs(edit), '')).toEqual({
    result: rebootRequest,
  });
  expect(runScript).toHaveBeenCalledTimes(scripts);
  const drain = { incarnation: 'a', revision: 'r', joinedWith: 'r', restartRevision: '' };
  expect(willDrain({ ...drain, rebootRequest: 'old' }, { ...drain, rebootRequest })).toBe(rebootRequest === 'new/3');
});

test('a lone control plane is warned of only when its counter rises', async () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation().mockClear();
  for (const counter of [1, 2, 3]) {
    await nodePatch.check(inputs({ counter, isLoneControlPlane: true }), inputs({ counter: 2 }));
  }
  expect(warn.mock.calls).toEqual([[expect.stringContaining('w-01 is the only control plane')]]);
});

withApt('what is pending', () => {
  function pending() {
    machine.write('bin/setpriv', '#!/bin/bash\nexec "${@:4}"\n', 0o755);
    const asking = script(join(SHARED, 'patching'), 'pending-updates', 1, ['restart-reasons']);
    return parsePendingUpdates(machine.runReadOnly(asking));
  }
  function startProcess(pid: number, cgroup: string, mapping: string) {
    machine.write(`proc/${pid}/cgroup`, `0::${cgroup}\n`);
    machine.write(`proc/${pid}/maps`, `7f00-7f01 ${mapping}\n`);
  }

  test('names security updates, and each reason for a restart', () => {
    install({ Package: 'tool' });
    expect(pending()).toEqual({ packages: 0, securityUpdates: [], restartReasons: [] });

    publish({ Package: 'tool', Version: '2' });
    machine.shell('apt-get update');
    machine.write('boot/vmlinuz-6.12.2', '');
    machine.write('run/reboot-required', '');
    machine.write('run/reboot-required.pkgs', 'libc6\ndbus\nlibc6\n');
    const replaced = 'r-xp 00000000 08:01 7   /usr/lib/libssl.so.3 (deleted)';
    startProcess(10, '/system.slice/ssh.service', replaced);
    startProcess(11, '/kubepods.slice/cri-containerd-1.scope', replaced);
    startProcess(12, '/system.slice/cron.service', 'r--p 00000000 08:01 8   /usr/lib/locale/locale-archive (deleted)');
    startProcess(13, '/system.slice/containerd.service', 'r-xp 00000000 08:01 9   /opt/proxmox-eksd/shim (deleted)');
    expect(pending()).toEqual({
      packages: 1,
      securityUpdates: ['tool'],
      restartReasons: ['a new kernel: 6.12.2', 'asked for by dbus, libc6', 'replaced code still runs in ssh'],
      listsChangedAt: expect.any(String),
    });

    boot();
    machine.write('proc/stat', `btime ${Math.ceil(Date.now() / 1000)}\n`);
    expect(pending().restartReasons).toEqual([]);
  });

  test("tells Ubuntu's security updates from its others", () => {
    const report = [
      'Inst libssl3t64 [3.0.13-0ubuntu3] (3.0.13-0ubuntu3.5 Ubuntu:24.04/noble-updates, Ubuntu:24.04/noble-security [amd64])',
      'Inst some-security-tool [1] (2-security1 Ubuntu:24.04/noble-updates [all]) []',
    ];
    expect(parsePendingUpdates(report.join('\n'))).toMatchObject({ packages: 2, securityUpdates: ['libssl3t64'] });
  });
});

withApt('unattended upgrades', () => {
  test("restart nothing whatever the image says, and add to the image's own list of exceptions", () => {
    const image = 'Unattended-Upgrade { Automatic-Reboot "true"; Package-Blacklist { "theirs"; }; };';
    machine.write('etc/apt/apt.conf.d/99image', image);
    machine.write('run/cloud-init/result.json', '');
    machine.write('check.sh', 'check_system\n');
    machine.run('w-01', { ...script(SHARED, join(machine.root, 'check'), 1, ['machine']), step: 'prepare' }, {});
    expect(machine.shell('apt-config dump --no-empty --format "%v " Unattended-Upgrade')).toMatch(
      /^false theirs .*keepalived\$ .*systemd\$ /,
    );
    expect(machine.read('etc/needrestart/conf.d/zz-proxmox-eksd.conf')).toBe("$nrconf{restart} = 'l';");
  });
});
