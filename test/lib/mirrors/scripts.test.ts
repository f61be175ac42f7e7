import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import { textOf } from '../../../lib/ssh/script';

const MIRRORS = join(__dirname, '../../../lib/mirrors/scripts/mirrors.sh');
const STUBS = 'apt-get() { echo "$http_proxy $*"; }; wait_for() { "${@:3}"; }';

test('apt_install updates the lists and then installs, both through the proxy', () => {
  const library = textOf([MIRRORS], { MIRROR_CA: '', PROXY: ['http_proxy=proxy'] });
  const input = [STUBS, library, 'apt_install curl snapd'].join('\n');
  expect(execFileSync('bash', ['-eu'], { input, encoding: 'utf8' }).trim().split('\n')).toEqual([
    'proxy --quiet --error-on=any update',
    'proxy --quiet --yes --no-install-recommends -o DPkg::Lock::Timeout=600 install curl snapd',
  ]);
});

test('cloud-init leaves the apt sources alone for as long as there is a mirror', () => {
  const root = mkdtempSync(join(tmpdir(), 'mirrors-'));
  const [list, dropIns] = [join(root, 'etc/apt/mirrors/debian.list'), join(root, 'etc/cloud/cloud.cfg.d')];
  for (const folder of [dirname(list), dropIns]) mkdirSync(folder, { recursive: true });
  writeFileSync(list, 'https://deb.debian.org/debian\n');
  const apply = (APT_FROM: string[], APT_TO: string[]) => {
    const library = textOf([MIRRORS], { MIRROR_CA: '', STATE: join(root, 'state'), APT_FROM, APT_TO });
    const stubs = 'doing() { :; }; write_file() { printf %s "$3" >"$1"; }';
    const input = [stubs, library.replaceAll('/etc/', `${root}/etc/`), 'mirror_apt_sources'].join('\n');
    execFileSync('bash', ['-eu'], { input });
    return [list, ...readdirSync(dropIns).map((name) => join(dropIns, name))].map((file) =>
      parse(readFileSync(file, 'utf8')),
    );
  };
  try {
    expect(apply(['https://'], ['https://mirror/'])).toEqual([
      'https://mirror/deb.debian.org/debian',
      { apt: { preserve_sources_list: true, generate_mirrorlists: false } },
    ]);
    expect(apply([], [])).toEqual(['https://deb.debian.org/debian']);
  } finally {
    rmSync(root, { recursive: true });
  }
});
