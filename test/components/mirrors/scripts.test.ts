import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { textOf } from '../../../components/ssh/script';

const MIRRORS = join(__dirname, '../../../components/mirrors/scripts/mirrors.sh');
const STUBS = 'apt-get() { echo "$http_proxy $*"; }; wait_for() { "${@:3}"; }';

test('apt_install updates the lists and then installs, both through the proxy', () => {
  const library = textOf([MIRRORS], { MIRROR_CA: '', PROXY: ['http_proxy=proxy'] });
  const input = [STUBS, library, 'apt_install curl snapd'].join('\n');
  expect(execFileSync('bash', ['-eu'], { input, encoding: 'utf8' }).trim().split('\n')).toEqual([
    'proxy --quiet --error-on=any update',
    'proxy --quiet --yes --no-install-recommends -o DPkg::Lock::Timeout=600 install curl snapd',
  ]);
});
