import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { quote } from '../../../../lib/ssh/script';

const SCRIPTS = join(__dirname, '../../../../components/clusters/eks-distro/scripts');
const prelude = readFileSync(join(SCRIPTS, '../../../../lib/ssh/scripts/prelude.sh'), 'utf8');
// The tests load only the script's functions, because its lock and its log need root.
const FUNCTIONS = prelude.slice(prelude.indexOf('report() {'), prelude.indexOf('mkdir -p "$STATE"'));

let folder: string;
beforeEach(() => (folder = mkdtempSync(join(tmpdir(), 'node-scripts-'))));
afterEach(() => rmSync(folder, { recursive: true }));

function bash(commands: string) {
  const libraries = ['node', 'artifacts', 'images'].map((name) => `source ${quote(join(SCRIPTS, `${name}.sh`))}`);
  const input = ['NODE=node-01 ADDRESS=unused STATE=.', FUNCTIONS, ...libraries, 'sync() { :; }', commands].join('\n');
  return spawnSync('bash', ['-euo', 'pipefail'], { input, cwd: folder, encoding: 'latin1' });
}

describe('an archive', () => {
  const LICENCE = 'LICENSES/go.etcd.io/etcd/etcdctl/v3/LICENSE';

  /** Packs executable files in the given order, each folder under its own name. */
  function fetch(name: string, files: string[], members: string[]) {
    for (const file of files) {
      mkdirSync(join(folder, 'content', file, '..'), { recursive: true });
      writeFileSync(join(folder, 'content', file), file, { mode: 0o755 });
    }
    execFileSync('tar', ['-czf', 'archive.tar.gz', '-C', 'content', ...members], { cwd: folder });
    return bash(`ARTIFACT_STORE=store; through_proxy() { "$@"; }
      fetch ${name} "$(sha256sum archive.tar.gz | cut -d' ' -f1)" "file://$PWD/archive.tar.gz" store/result`);
  }
  const result = () => readdirSync(join(folder, 'store/result'), { recursive: true }).sort();

  test.each([
    ['after', ['./etcd', './etcdctl', './LICENSES']],
    ['before', ['./LICENSES', './etcd', './etcdctl']],
  ])('with the licences %s the programs gives just etcdctl', (_order, members) => {
    expect(fetch('etcdctl', ['etcd', 'etcdctl', LICENCE], members).stderr).toBe('');
    expect(result()).toEqual(['etcdctl']);
    expect(readFileSync(join(folder, 'store/result/etcdctl'), 'utf8')).toBe('etcdctl');
  });

  test("with upstream's layout gives just etcdutl", () => {
    fetch('etcdutl', ['top/etcd', 'top/etcdutl', 'top/README-etcdutl.md', 'top/Documentation/etcdutl'], ['top']);
    expect(result()).toEqual(['etcdutl']);
  });

  test('of CNI plugins gives no licence', () => {
    fetch('cni-plugins', ['bridge', 'loopback', 'ATTRIBUTION.txt', LICENCE], ['.']);
    expect(result()).toEqual(['bridge', 'loopback']);
  });

  test('that has only a folder of the name is refused, and not kept', () => {
    expect(fetch('etcdctl', ['etcdctl/LICENSE'], ['.']).stderr).toMatch(/doesn't hold the program etcdctl/);
    expect(readdirSync(join(folder, 'store'))).not.toContain('result');
  });

  test.each([
    ['a folder', 'mkdir etcdctl'],
    ['an empty file', 'install /dev/null etcdctl'],
  ])("that left %s in its program's place counts as not unpacked", (_what, make) => {
    expect(bash(`${make}; is_unpacked etcdctl . || echo no`).stdout).toBe('no\n');
  });
});

describe('a pull', () => {
  /** The registry gives each answer in turn, and then the image. */
  const pull = (seconds: number, ...answers: string[]) =>
    bash(`printf '%s\\n' ${answers.map(quote).join(' ')} >answers
      has_image() { [[ -e $1 ]]; }
      try_pull() { if [[ -s answers ]]; then head -n 1 answers && sed -i 1d answers; else touch "$1"; fi; }
      sleep() { echo "pause $1"; }
      pull_images ${seconds} first second && ls first second`);
  const REFUSED = 'unexpected status from HEAD request to https://registry/v2/etcd/manifests/v3: 429 Too Many Requests';

  test('that is rate limited is tried again after a second or more', () => {
    expect(pull(60, REFUSED, REFUSED).stdout).toMatch(/^(pause [1-3]\.\d\n){2}first\nsecond\n$/);
  });

  test('that times out says what it waited for', () => {
    expect(pull(0, REFUSED).stderr).toBe(`error: waited 0 s for the registry to serve first: ${REFUSED}\n`);
  });

  test.each(['401 Unauthorized', 'first: not found'])('that meets "%s" fails at once', (answer) => {
    expect(pull(60, answer)).toMatchObject({ stdout: '', stderr: `error: ${answer}\n` });
  });

  test.each([
    [1, '00000000050a030a01'],
    [126, '00000000830a80010a7e'],
    [300, '00000001320aaf020aac02'],
  ])('of a name of %i characters is a gRPC frame', (length, header) => {
    const { stdout } = bash(`pull_request ${'a'.repeat(length)}`);
    expect(Buffer.from(stdout, 'latin1').toString('hex')).toBe(header + '61'.repeat(length));
  });
});

test.each([
  ['--pod-infra-container-image=pause:3.10', '--hostname-override=node-01'],
  ['', '--hostname-override=node-01'],
  ['--hostname-override=other --pod-infra-container-image=pause:3.10', '--hostname-override=other'],
  ['--register-with-taints=a=b:NoSchedule', '--register-with-taints=a=b:NoSchedule'],
])('the kubelet flags "%s" become "%s"', (before, after) => {
  writeFileSync(join(folder, 'flags.env'), `KUBELET_KUBEADM_ARGS="${before}"\n`);
  expect(bash('mend_kubelet_flags ./flags.env; cat flags.env').stdout).toBe(`KUBELET_KUBEADM_ARGS="${after}"\n`);
});

test('a digest that a power cut emptied never counts as active', () => {
  const stubs = 'doing() { :; }; mend_kubelet_flags() { :; }; link_artifacts() { echo linked && exit; }';
  const activate = (digest: string) =>
    bash(`${stubs}; mkdir -p staged; printf '${digest}' | tee staged/digest >active; activate`).stdout;
  expect([activate(''), activate('abc')]).toEqual(['linked\n', '']);
});

test('a wait grows with the timeout factor', () => {
  const { stderr } = bash('TIMEOUT_FACTOR=3; sleep() { SECONDS=$((SECONDS + 100)); }; wait_for 240 nothing false');
  expect(stderr).toBe('error: waited 720 s for nothing\n');
});
