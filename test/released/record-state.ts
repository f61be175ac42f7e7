// Writes state/STACK.json. It runs in a checkout of the release, so it alone may use that release's inner modules.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Declared,
  hash,
  isStep,
  kindOf,
  loadFromProject,
  nameOf,
  providerFrom,
  runProgram,
  type Saved,
} from './program';

const RSA_PUBLIC_KEY = `-----BEGIN PUBLIC KEY-----
MFwwDQYJKoZIhvcNAQEBBQADSwAwSAJBAJaNyAN24gq0EU9HBSXUL0RWn/DQLLsX
hNG/fsBvepWdDFL4mHlje5hSRGY5pncJ5thQwuAO3IzrmiBNi+VLbWcCAwEAAQ==
-----END PUBLIC KEY-----
`;
const IAM = 'arn:aws:iam::123456789012';

function manifestOf({ release: { minor, number }, containerd, runc }: any) {
  const image = (project: string, version: string) => ({
    repository: `public.ecr.aws/eks-distro/${project}`,
    tag: `${version}-eks-1-${minor}-${number}`,
  });
  const [kubernetes, etcdVersion] = [image('kubernetes', `v1.${minor}.3`), minor < 36 ? 'v3.5.21' : 'v3.6.12'];
  const [cni, etcd] = ['cni-plugins-linux-amd64-v1.9.0.tar.gz', `etcd-linux-amd64-${etcdVersion}.tar.gz`];
  const distro = (file: string) => `https://distro.eks.amazonaws.com/kubernetes-1-${minor}/releases/${number}/${file}`;
  const gitHub = (project: string, tag: string, file: string) =>
    `https://github.com/${project}/releases/download/${tag}/${file}`;
  const urls = {
    ...Object.fromEntries(['kubeadm', 'kubelet', 'kubectl'].map((name) => [name, distro(name)])),
    'cni-plugins': distro(cni),
    etcdctl: distro(etcd),
    containerd: gitHub('containerd/containerd', `v${containerd}`, `containerd-${containerd}-linux-amd64.tar.gz`),
    runc: gitHub('opencontainers/runc', `v${runc}`, 'runc.amd64'),
    etcdutl: gitHub('etcd-io/etcd', etcdVersion, `etcd-${etcdVersion}-linux-amd64.tar.gz`),
  };
  return {
    kubernetes,
    etcd: image('etcd-io', etcdVersion),
    coredns: image('coredns', 'v1.14.2'),
    pauseImage: `${kubernetes.repository}/pause:${kubernetes.tag}`,
    etcdVersion,
    artifacts: Object.entries(urls).map(([name, url]) => ({ name, architecture: 'amd64', url, sha256: hash(url) })),
  };
}

/** What the steps' creates would have found out there. */
const RESULTS = {
  ImagePin: ({ preset }) => ({ url: `https://images.example.net/${preset}.qcow2`, checksum: hash(preset) }),
  Release: ({ versions }) => manifestOf(versions),
  Member: ({ node }) => hash(node.name).slice(0, 32),
  Join: ({ values }) => values.REVISION,
  Claim: () => '',
  RancherCluster: () => 'c-x7k2p',
};
const NEED_NO_NETWORK = ['Drain', 'Gate', 'Schema'];

/** What the plugins would have added to the inputs. */
function computedBy({ type, urn, inputs }: Declared) {
  const name = nameOf(urn);
  if (type.startsWith('kubernetes:')) return { metadata: { ...inputs.metadata, uid: hash(urn).slice(0, 8) } };
  switch (kindOf(type)) {
    case 'PrivateKey':
      return {
        privateKeyPem: `key of ${name}`,
        privateKeyOpenssh: `key of ${name}`,
        publicKeyOpenssh: `ssh-ed25519 AAAA ${name}\n`,
        publicKeyPem: inputs.algorithm === 'RSA' ? RSA_PUBLIC_KEY : `public key of ${name}`,
      };
    case 'CertRequest':
      return { certRequestPem: `request of ${name}` };
    case 'SelfSignedCert':
    case 'LocallySignedCert':
      return { certPem: `certificate of ${name}` };
    case 'VmLegacy':
      return { networkDevices: [{ macAddress: `MAC of ${name}` }] };
    case 'Command':
      return { stdout: name.endsWith('-contact') ? 'ssh-ed25519 AAAA\nmemo:0' : (inputs.stdin.revision ?? '') };
    case 'OpenIdConnectProvider':
      return { arn: `${IAM}:oidc-provider/${inputs.url.replace('https://', '')}` };
    case 'Role':
      return type.startsWith('aws:') ? { name, arn: `${IAM}:role/${name}` } : undefined;
    default:
      return undefined;
  }
}

/** The release's own code decides what a step stores; only the work that it does out there is left out. */
async function storedBy({ type, inputs }: Declared, stepId: string) {
  const kind = kindOf(type);
  const provider = providerFrom(inputs.__provider);
  const exported = Object.values(loadFromProject.cache).flatMap((module) =>
    module.filename.startsWith(join(process.cwd(), 'components')) ? Object.values<any>(module.exports) : [],
  );
  for (const lifecycle of exported.filter((one) => one?.kind === kind && !NEED_NO_NETWORK.includes(kind))) {
    lifecycle.create = async (news) => RESULTS[kind] && { result: RESULTS[kind](news) };
  }
  return { ...(await provider.create(inputs)).outs, stepId };
}

async function record(stack: string) {
  const resources: Saved[] = [];
  const outputs = await runProgram(stack, [], async (resource) => {
    const id = hash(resource.urn).slice(0, 16);
    const made = isStep(resource.type) ? { outputs: await storedBy(resource, id) } : { computed: computedBy(resource) };
    resources.push({ ...resource, id, ...made });
    return resources.at(-1);
  });
  const lines = resources.map((resource) => JSON.stringify(resource)).sort();
  const text = `{"outputs":${JSON.stringify(outputs)},"resources":[\n${lines.join(',\n')}\n]}\n`;
  writeFileSync(join(__dirname, `state/${stack}.json`), text.replaceAll(process.cwd(), '.'));
}

void record(process.argv[2]);
