import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import execa from 'execa';
import * as lab from '../../lab';
import { Cluster } from './support/cluster';
import { inGuest, leftovers, note, proxmox, slow, Stack, vms } from './support/stack';

const stack = new Stack('thick', 'dev');
const cluster = new Cluster('thick', '192.168.30.70');
const [CP, WORKER, THICK] = [701, 711, [9750, 9751]];
const PLACE = { firstAddress: '192.168.30.68', firstVmId: THICK[0] };
const TEXT = `  it's "$(text)" \`too\` \\n\n\n`;
const BYTES = Buffer.from([0, 255, 13, 10]);

/** A repository that only `files` and the apt mirror together lead to. Its guest agent is an empty package. */
async function publishPackages() {
  const folder = join(lab.paths.mirror, 'apt.lab.test/extra');
  rmSync(folder, { recursive: true, force: true });
  const entries = ['hello-thick', 'qemu-guest-agent'].map(async (name) => {
    const control = `Package: ${name}\nVersion: 1\nArchitecture: all\nMaintainer: lab\nDescription: lab\n`;
    mkdirSync(join(folder, name, 'DEBIAN'), { recursive: true });
    writeFileSync(join(folder, name, 'DEBIAN/control'), control);
    await execa('dpkg-deb', ['--build', name], { cwd: folder });
    const [sha256] = (await execa('sha256sum', [`${name}.deb`], { cwd: folder })).stdout.split(' ');
    return `${control}Filename: ${name}.deb\nSize: ${statSync(join(folder, `${name}.deb`)).size}\nSHA256: ${sha256}\n`;
  });
  writeFileSync(join(folder, 'Packages'), (await Promise.all(entries)).join('\n'));
}

/** Runs `use` with the mirror and the registry closed to the nodes, and returns how many packets they sent there. */
async function offline(nodes: string, use: () => Promise<unknown>) {
  const rule = `ip saddr { ${nodes} } tcp dport { 443, ${lab.REGISTRY_PORT} } counter reject with tcp reset`;
  const input = `table ip thick {\n chain input {\n type filter hook input priority 0\n ${rule}\n }\n}\n`;
  await lab.exec(['sh', '-c', 'cat | nft --file -'], { input });
  try {
    await use();
    return Number(/packets (\d+)/.exec((await lab.exec(['nft', 'list', 'table', 'ip', 'thick'])).stdout)[1]);
  } finally {
    await lab.exec(['nft', 'delete', 'table', 'ip', 'thick']);
  }
}

async function addWorker(number: number, kind: string) {
  stack.edit((config) => (config.pools.worker.count = number));
  await stack.up();
  const { conditions } = (await cluster.nodes())[`thick-worker-0${number}`].status;
  const ready = conditions.find(({ type, status }) => type === 'Ready' && status === 'True');
  const born = statSync(lab.paths.guest(WORKER + number - 1)).birthtimeMs;
  note(
    `a worker from a ${kind} template was Ready ${Math.round((Date.parse(ready.lastTransitionTime) - born) / 1000)} s after its disk was made`,
  );
}

const templates = async () => {
  const all = await vms();
  return THICK.flatMap((vmId) => all.get(vmId) ?? []);
};
const bootIds = () => Promise.all([CP, WORKER].map((vmId) => inGuest(vmId, 'cat /proc/sys/kernel/random/boot_id')));
const filesMatching = (vmId: number, ...patterns: string[]) => {
  const folders = ['changes/etc', 'changes/root', 'changes/home', 'var/lib/cloud', 'var/lib/proxmox-eksd', 'var/log'];
  const args = ['-rlsF', '--devices=skip', '--file=-', ...folders];
  return execa('grep', args, { cwd: lab.paths.guest(vmId), input: patterns.join('\n'), reject: false });
};

describe('thick templates', () => {
  slow('a cluster comes up from them with no request to the mirror or the registry', async () => {
    const source = join(lab.paths.stateDir, 'thick bytes');
    writeFileSync(source, BYTES);
    await publishPackages();
    await stack.reset();
    stack.edit((config) => {
      config.proxmox.hosts = ['pve-01', 'pve-02'];
      config.template = { vmId: 9700 };
      config.template.customize = {
        ...PLACE,
        files: [
          { path: '/etc/apt/sources.list.d/extra.list', content: 'deb [trusted=yes] http://apt.lab.test/extra ./\n' },
          { path: "/etc/thick/it's $(text)", content: TEXT },
          { path: '/etc/thick/bytes', source, mode: '0600' },
        ],
        packages: ['hello-thick'],
        commands: [`cat > /etc/thick/said <<'EOF'\n${TEXT}EOF`, 'date +%N >> /etc/thick/builds'],
        guestAgent: true,
        preload: true,
        images: ['docker.io/library/busybox:stable'],
      };
      config.pools = {
        cp: { role: 'control-plane', count: 1, firstAddress: '192.168.30.71', firstVmId: CP, hosts: ['pve-01'] },
        worker: { count: 1, firstAddress: '192.168.30.75', firstVmId: WORKER, hosts: ['pve-02'] },
      };
      Object.assign(config.cluster, { name: 'thick', vip: cluster.vip });
    });
    const packets = await offline('192.168.30.70-192.168.30.79', async () => {
      await stack.up();
      await cluster.expectNodes('thick', ['cp-01', 'worker-01']);
      await cluster.deployWeb();
    });
    expect(packets).toBe(0);
    expect(await stack.plan('--refresh')).toEqual([]);
  });

  slow('two clones of one have its content, and identities of their own', async () => {
    expect(await offline('192.168.30.76', () => addWorker(2, 'thick'))).toBe(0);
    const both = (script: string) => Promise.all([WORKER, WORKER + 1].map((vmId) => inGuest(vmId, script)));
    const base64 = (content: string | Buffer) => Buffer.from(content).toString('base64');
    for (const [script, expected] of [
      ["dpkg-query --show --showformat '${db:Status-Status} ' hello-thick qemu-guest-agent", 'installed installed '],
      ['base64 /etc/thick/it*; base64 /etc/thick/said', `${base64(TEXT)}\n${base64(TEXT)}`],
      ['base64 /etc/thick/bytes; stat --format %a /etc/thick/bytes', `${base64(BYTES)}\n600`],
      ['getent passwd | grep -c eksd', '1'],
    ]) {
      expect(await both(script)).toEqual([expected, expected]);
    }
    expect(new Set(await both('cat /etc/thick/builds')).size).toBe(1);
    for (const file of ['machine-id', 'ssh/ssh_host_ed25519_key.pub', 'ssh/ssh_host_rsa_key.pub']) {
      const [one, other] = await both(`grep -oE '[A-Za-z0-9+/]{32,}' /etc/${file}`);
      expect(one).not.toBe(other);
    }
    expect((await vms()).get(WORKER).config.agent).toContain('enabled=1');
  });

  slow("they hold nothing of the builder's, and no secret", async () => {
    const key = (await inGuest(WORKER, 'cat ~eksd/.ssh/authorized_keys')).split(' ')[1];
    const traces = ['eksd-builder', '192.168.30.68', '192.168.30.69', key, lab.readSecrets().registryPassword];
    for (const { vmid, config } of await templates()) {
      expect((await filesMatching(vmid, ...traces)).stdout).toBe('');
      expect(readFileSync(join(lab.paths.guest(vmid), 'changes/etc/machine-id'), 'utf8')).toBe('');
      expect((await filesMatching(vmid, 'PRIVATE KEY')).stdout).toBe('');
      expect(Object.keys(config).filter((name) => /^(net|ipconfig|ciuser|sshkeys)/.test(name))).toEqual([]);
    }
    expect((await filesMatching(WORKER, ...traces)).stdout).toContain('containerd/config.toml');
    expect(await stack.export()).not.toContain(lab.readSecrets().registryPassword);
  });

  slow('an upgrade builds them anew, and a later worker again downloads nothing', async () => {
    stack.edit((config) => (config.pools.worker.count = 1));
    stack.edit((config) => (config.cluster.release = '1-34-10'));
    const replaced = (await stack.plan()).filter((step) => /^replace (Template|VmLegacy)/.test(step));
    expect(replaced.sort()).toEqual([1, 2].map((host) => `replace TemplateBuild template-pve-0${host}-thick`));
    await stack.up();
    expect(await offline('192.168.30.76', () => addWorker(2, 'thick'))).toBe(0);
  });

  slow('a build that fails leaves no template, and says why', async () => {
    stack.edit((config) => (config.template.customize = { ...PLACE, commands: ['echo no luck; false | cat'] }));
    expect(await stack.failedUp()).toMatch(/failed while trying to run commands\[0\][^]*no luck/);
    expect(await templates()).toEqual([]);
  });

  slow('after a build is killed, the next run makes sealed templates and touches no node', async () => {
    const before = await bootIds();
    stack.edit((config) => (config.template.customize.commands = ['echo >> /etc/runs; sleep 8']));
    const run = stack.start(['up', '--yes', '--skip-preview'], { detached: true });
    const marker = join(lab.paths.guest(THICK[0]), 'changes/etc/runs');
    await lab.waitUntil('the command runs', 180, () => Boolean(statSync(marker, { throwIfNoEntry: false })));
    process.kill(-run.pid, 'SIGKILL');
    await run;
    // The plugins outlive Pulumi, and would finish the build or tidy up.
    await proxmox.failNext({ method: 'POST', path: `/${THICK[0]}/status/shutdown` });
    await proxmox.failNext({ method: 'POST', path: `/${THICK[0]}/status/stop` });
    await stack.must('cancel', '--yes');
    await stack.must('refresh', '--yes', '--skip-preview', '--clear-pending-creates');
    expect((await vms()).get(THICK[0])).toMatchObject({ running: true });
    await proxmox.clearFaults();

    await stack.up();
    expect((await templates()).map(({ config }) => config.template)).toEqual(['1', '1']);
    expect(readFileSync(marker, 'utf8')).toBe('\n');
    expect((await filesMatching(THICK[0], 'eksd-builder', 'PRIVATE KEY')).stdout).toBe('');
    expect(await bootIds()).toEqual(before);
  });

  slow('without customize they go, and a worker comes from the thin one', async () => {
    stack.edit((config) => delete config.template.customize);
    await addWorker(3, 'thin');
    expect(await templates()).toEqual([]);
    await stack.destroy();
    expect(await leftovers()).toEqual([]);
  });
});
