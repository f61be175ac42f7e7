// Starts Kubernetes' programs as kubeadm sets them up, each in a network namespace of its own, to see if they accept an input.
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http2';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import execa from 'execa';
import { parse } from 'yaml';
import { toYaml } from '../../../components/clusters/shared/documents';
import { FILES_FOLDER, type Flags, logFolders, resolveFiles } from '../../../components/clusters/shared/flags';
import { PROGRAM_NAMES } from '../../../components/clusters/shared/flags/program';
import { FILES, type Target } from '../../components/clusters/shared/flags/inputs';

const ADDRESS = '192.0.2.10';
const NETWORK = `ip link set lo up && ip address add ${ADDRESS} dev lo && exec "$@"`;
const ETCD_IS_UP = /serving client traffic|ready to serve client requests/;

/** What each program logs once it has accepted its options. The kubelet and kube-proxy are made to stop there. */
const ACCEPTED = {
  apiServer: /Serving securely/,
  controllerManager: /attempting to acquire leader lease/i,
  scheduler: /Serving securely/,
  etcd: ETCD_IS_UP,
  kubelet: /failed to run Kubelet: invalid configuration: .*no-such-cgroup/,
  kubeProxy: /unable to load in-cluster configuration/,
};

function launch(argv: string[], cwd: string, sign: RegExp) {
  const child = execa('unshare', ['--net', '--mount', 'sh', '-c', NETWORK, 'sh', ...argv], {
    ...{ cwd, all: true, reject: false, timeout: 120_000, killSignal: 'SIGKILL' },
    ...{ extendEnv: false, env: { PATH: process.env.PATH } },
  });
  let log = '';
  const seen = new Promise((resolve) => child.all.on('data', (chunk) => sign.test((log += chunk)) && resolve(true)));
  return {
    verdict: Promise.race([seen, child]).then((result: any) => {
      if (result.timedOut) throw new Error(`${argv[0]} neither started nor gave up: ${log.slice(-2000)}`);
      return { accepted: sign.test(log), log };
    }),
    stop: () => (child.kill('SIGKILL'), child),
  };
}

export async function verdictOf(argv: string[], cwd: string, sign: RegExp) {
  const { verdict, stop } = launch(argv, cwd, sign);
  return verdict.finally(stop);
}

/** Answers the kubelet's first calls to its container runtime with empty messages. */
const runtimeStandIn = (socket: string) =>
  createServer()
    .on('stream', (stream, headers) => {
      const status = headers[':path'].endsWith('/RuntimeConfig') ? 12 : 0;
      stream.on('error', () => {}).resume();
      stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
      stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': status }));
      stream.end(Buffer.alloc(5));
    })
    .listen(socket);

const argumentsOf = (flags: Flags) =>
  Object.entries(flags).flatMap(([name, given]) => [given].flat().map((value) => `--${name}=${value}`));

/** `bin` has Kubernetes' programs, and `etcd` is that program's path. */
export async function startPrograms(bin: string, etcd: string) {
  const root = mkdtempSync(join(tmpdir(), 'flags-'));
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  const apiVersion = 'kubeadm.k8s.io/v1beta4';
  const version = (await execa(join(bin, 'kubeadm'), ['version', '-o', 'short'])).stdout;
  const init = { localAPIEndpoint: { advertiseAddress: ADDRESS }, nodeRegistration: { name: 'node' } };
  const cluster = { kubernetesVersion: version, encryptionAlgorithm: 'ECDSA-P256' };
  write(
    'kubeadm.yaml',
    toYaml(
      { apiVersion, kind: 'InitConfiguration', ...init },
      { apiVersion, kind: 'ClusterConfiguration', ...cluster },
    ),
  );
  for (const phase of ['certs all', 'kubeconfig all', 'control-plane all', 'etcd local']) {
    const argv = [join(bin, 'kubeadm'), `--rootfs=${root}`, 'init', 'phase', ...phase.split(' ')];
    await execa('unshare', ['--net', ...argv, '--config=/kubeadm.yaml']);
  }
  const policy = toYaml({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules: [{ level: 'None' }] });
  write(`${FILES_FOLDER}/audit.yaml`, policy);
  write('/etc/kubernetes/policy.yaml', policy);
  for (const name of FILES.filter((file) => /\.(crt|key)$/.test(file))) {
    copyFileSync(join(root, `etc/kubernetes/pki/apiserver${name.slice(-4)}`), join(root, FILES_FOLDER, name));
  }

  const etcdUrl = `unix://${root}/etcd.sock`;
  const store = launch(
    [etcd, `--listen-client-urls=${etcdUrl}`, '--advertise-client-urls=http://localhost:2379', '--unsafe-no-fsync'],
    root,
    ETCD_IS_UP,
  );
  const runtime = runtimeStandIn(join(root, 'cri.sock'));
  const { accepted, log } = await store.verdict;
  if (!accepted) throw new Error(`etcd ended: ${log}`);

  /** Only a path that the pod mounts leads to the node's files. Any other one leads nowhere. */
  function podCommand(program: keyof typeof PROGRAM_NAMES, given: Flags, cwd: string): string[] {
    const name = PROGRAM_NAMES[program];
    const [pod] = parse(readFileSync(join(root, `etc/kubernetes/manifests/${name}.yaml`), 'utf8')).spec.containers;
    const mounts = [...pod.volumeMounts.map((mount) => mount.mountPath), FILES_FOLDER, ...logFolders(program, given)];
    const own = {
      apiServer: { 'etcd-servers': etcdUrl, 'etcd-cafile': '', 'etcd-certfile': '', 'etcd-keyfile': '' },
      etcd: { 'data-dir': 'data', 'unsafe-no-fsync': 'true' },
    }[program];
    const flags = { ...own, ...resolveFiles(program, given, FILES) };
    const kept = pod.command.slice(1).filter((word) => !(/^--([^=]+)/.exec(word)[1] in flags));
    const onNode = (path: string) => join(mounts.some((mount) => path.startsWith(mount)) ? root : cwd, path);
    const words = [...kept, ...argumentsOf(flags)].map((word) => word.replace(/(?<=[=,])\/(etc|var)\/[^,:]+/g, onNode));
    return [program === 'etcd' ? etcd : join(bin, name), ...words];
  }

  function kubeletCommand(flags: Flags, config: object, cwd: string): string[] {
    const header = { apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration' };
    const standalone = { authentication: { webhook: { enabled: false } }, authorization: { mode: 'AlwaysAllow' } };
    const pki = join(root, 'etc/kubernetes/pki');
    const tls = { tlsCertFile: `${pki}/apiserver.crt`, tlsPrivateKeyFile: `${pki}/apiserver.key` };
    const host = { failSwapOn: false, failCgroupV1: false, containerRuntimeEndpoint: `unix://${root}/cri.sock` };
    writeFileSync(join(cwd, 'config.yaml'), toYaml({ ...header, ...standalone, ...tls, ...host }));
    mkdirSync(join(cwd, 'conf.d'));
    writeFileSync(join(cwd, 'conf.d/stack.conf'), toYaml({ ...config, ...header }));
    // The missing cgroup stops the kubelet before it changes anything on this machine.
    const stop = { 'cgroups-per-qos': 'true', 'cgroup-root': '/no-such-cgroup' };
    const paths = { config: 'config.yaml', 'config-dir': 'conf.d', 'root-dir': cwd };
    return [join(bin, 'kubelet'), ...argumentsOf({ ...flags, ...paths, ...stop })];
  }

  return {
    async judge(target: Target, input: any) {
      const cwd = mkdtempSync(join(root, 'run-'));
      if (target === 'kubeProxy.config') {
        const header = { apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration' };
        writeFileSync(join(cwd, 'config.yaml'), toYaml({ ...input, ...header }));
        return verdictOf([join(bin, 'kube-proxy'), '--config=config.yaml'], cwd, ACCEPTED.kubeProxy);
      }
      if (target === 'kubelet.config') return verdictOf(kubeletCommand({}, input, cwd), cwd, ACCEPTED.kubelet);
      const argv = target === 'kubelet' ? kubeletCommand(input, {}, cwd) : podCommand(target, input, cwd);
      return verdictOf(argv, cwd, ACCEPTED[target]);
    },
    async stop() {
      runtime.close();
      await store.stop();
      rmSync(root, { recursive: true });
    },
  };
}
