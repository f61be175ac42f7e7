import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import * as lab from '../../lab';
import { LEAST_PRIVILEGE, README_GRANTS } from '../../lab/proxmox/access';
import { withPublishedContainerd } from '../../lab/stacks/containerd';
import { applyOverrides, MIRRORED_REGISTRIES } from '../../lab/stacks/overrides';
import { throwawayCertificate } from './proxmox/fixture';
import { Consumer, pack, scratchFolder } from './support/package';
import { note, proxmox, slow, vms } from './support/stack';

const folder = scratchFolder();
// Nothing but proxmox.caFile makes Proxmox trusted.
const UNTRUSTING = { SSL_CERT_FILE: undefined, SSL_CERT_DIR: undefined, NODE_EXTRA_CA_CERTS: undefined };
const user = new Consumer(join(folder, 'clusters'), { ...UNTRUSTING, PULUMI_BACKEND_URL: `file://${folder}` });
const SITE = `--endpoint https://${lab.PROXMOX_ADDRESSES[0]}:${lab.PROXMOX_PORT} --from ../site.yaml --control-planes 1`;

async function must(run: ReturnType<Consumer['run']>) {
  const { failed, all, stdout } = await run;
  if (failed) throw new Error(all.slice(-5000));
  return stdout;
}

const pulumi = (args: string) => user.run(['pulumi', ...args.split(' '), '--non-interactive']);

async function readyNodes(stack: string) {
  const { nodes } = JSON.parse(await must(user.cli(`status -s ${stack} --json`)));
  return nodes.map(({ name, kubernetes }) => `${name} ${kubernetes}`).sort();
}

/** The lab's mirrors and overrides, as a site without internet would give its own. */
function writeSiteSettings() {
  const overridden = applyOverrides('config:\n  proxmox-eksd:cluster:\n', { encryptionsalt: '', config: {} });
  const { config } = parse(withPublishedContainerd(overridden));
  const registries = MIRRORED_REGISTRIES.map((name) => [name, { url: `https://${lab.PUBLIC_REGISTRY}` }]);
  config['proxmox-eksd:mirrors'].registries = Object.fromEntries(registries);
  writeFileSync(join(folder, 'site.yaml'), stringify({ config }));
}

slow('from an empty folder, init and plain pulumi give Ready nodes', async () => {
  await user.install(await pack(folder));
  await proxmox.setPrivileges(README_GRANTS);
  writeSiteSettings();
  const output = await must(user.cli(`init -s first ${SITE} --workers 1 --ca-file ${lab.paths.caFile}`));
  note(output);
  expect(output).toContain('No problems found.');
  expect(output).not.toContain('Warnings');

  await must(pulumi('stack init first'));
  await must(pulumi('up -s first --yes --skip-preview'));
  expect(await readyNodes('first')).toEqual(['eksd-first-cp-01 Ready', 'eksd-first-worker-01 Ready']);
});

slow('a second stack is made at a terminal, and comes up beside the first', async () => {
  await proxmox.setPrivileges({ ...README_GRANTS, '/storage/shared': README_GRANTS['/storage/local-lvm'] });
  const { proxmoxToken } = lab.readSecrets();
  const command = `node_modules/.bin/proxmox-eksd init -s second ${SITE} --workers 0`;
  const env = { ...user.env, PROXMOX_VE_API_TOKEN: '' };
  const terminal = lab.exec(['script', '--quiet', '--return', '--command', `stty cols 200; ${command}`, '/dev/null'], {
    cwd: user.dir,
    env,
    timeout: 300_000,
  });
  const dialogue = [
    ['Enter the token', `${proxmoxToken}\r`],
    ['Choose the storage', '\r'],
    ['Enter the addresses', '\r'],
  ];
  let screen = '';
  terminal.stdout.on('data', (data) => {
    screen += data;
    if (dialogue[0] && screen.includes(dialogue[0][0])) terminal.stdin.write(dialogue.shift()[1]);
  });
  await terminal;
  expect(dialogue).toEqual([]);
  expect(screen).toMatch(/pveum user token add[^]*No problems found/);
  expect(screen).not.toContain(proxmoxToken.split('=')[1]);

  await must(user.cli('up -s second --yes', { SSL_CERT_DIR: '/etc/ssl/certs' }));
  expect(await readyNodes('second')).toEqual(['eksd-second-cp-01 Ready']);
  expect(await readyNodes('first')).toHaveLength(2);
});

slow('a refresh and a destroy trust what the file holds by then', async () => {
  const caFile = join(user.dir, 'pve-root-ca.pem');
  const ca = readFileSync(caFile);
  writeFileSync(caFile, (await throwawayCertificate()).cert);
  // A real refresh would drop the cloud images from the state, as the plugin takes any error for a missing file.
  const { all } = await pulumi('refresh -s first --preview-only');
  writeFileSync(caFile, ca);
  expect(all).toMatch(/certificate/);

  await must(pulumi('preview -s first --refresh --expect-no-changes'));
  await must(pulumi('destroy -s first --yes --skip-preview'));
  await must(user.cli('destroy -s second --yes', { SSL_CERT_DIR: '/etc/ssl/certs' }));
  expect([...(await vms()).values()].filter(({ config }) => /^eksd-(first|second)/.test(config.name))).toEqual([]);
});

afterAll(() => process.env.ALL_SCENARIOS && proxmox.setPrivileges(LEAST_PRIVILEGE));
