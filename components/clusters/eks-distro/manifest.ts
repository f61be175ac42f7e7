import { parse } from 'yaml';
import { z } from 'zod';

export const ARCHITECTURES = ['amd64', 'arm64'] as const;

export interface Artifact {
  readonly name: string;
  readonly architecture: string;
  readonly url: string;
  readonly sha256: string;
}

export interface Image {
  /** The repository without the image's own name, which kubeadm appends. */
  readonly repository: string;
  readonly tag: string;
}

export interface Manifest {
  /** The tag of the Kubernetes images is also kubeadm's `kubernetesVersion`. */
  readonly kubernetes: Image;
  readonly etcd: Image;
  readonly coredns: Image;
  readonly pauseImage: string;
  /** etcd's upstream tag, such as v3.6.12. */
  readonly etcdVersion: string;
  readonly artifacts: readonly Artifact[];
}

const assetSchema = z.object({
  name: z.string(),
  archive: z.object({ uri: z.string(), sha256: z.string() }).optional(),
  image: z.object({ uri: z.string() }).optional(),
});

const documentSchema = z.object({
  kind: z.literal('Release'),
  status: z.object({
    components: z.array(z.object({ name: z.string(), gitTag: z.string(), assets: z.array(assetSchema) })),
  }),
});

export const KUBERNETES_IMAGES = ['kube-controller-manager', 'kube-scheduler', 'kube-proxy'];

/** Parses an EKS Distro release manifest. It finds assets by name, because their order and their components vary. */
export function parseManifest(text: string): Manifest {
  const document = documentSchema.safeParse(parse(text));
  if (!document.success)
    throw new Error(`the file is not a release manifest (at "${document.error.issues[0]?.path.join('.')}")`);
  const { components } = document.data.status;
  const assets = components.flatMap((component) => component.assets);

  const imageUri = (name: string): string =>
    assets.find((asset) => asset.name === `${name}-image`)?.image?.uri ?? throwMissing(`the ${name} image`);
  const kubernetes = splitImage(imageUri('kube-apiserver'));
  for (const name of KUBERNETES_IMAGES) {
    if (imageUri(name) !== `${kubernetes.repository}/${name}:${kubernetes.tag}`) {
      throw new Error(`its ${name} is not at ${kubernetes.tag}, which kubeadm can't express; use a later release`);
    }
  }

  const artifactsFor = (architecture: string): Artifact[] => {
    const archive = (name: string, prefix: string, exact = false): Artifact => {
      const found = assets.find((asset) => (exact ? asset.name === prefix : asset.name.startsWith(prefix)))?.archive;
      if (!found || !/^[0-9a-f]{64}$/.test(found.sha256))
        return throwMissing(`${name} for ${architecture}, with its SHA-256`);
      return { name, architecture, url: found.uri, sha256: found.sha256 };
    };
    if (!assets.some(({ name }) => name === `bin/linux/${architecture}/kubeadm`)) return [];
    return [
      ...['kubeadm', 'kubelet', 'kubectl'].map((name) => archive(name, `bin/linux/${architecture}/${name}`, true)),
      archive('cni-plugins', `cni-plugins-linux-${architecture}-`),
      archive('etcdctl', `etcd-linux-${architecture}-`),
    ];
  };
  const artifacts = ARCHITECTURES.flatMap(artifactsFor);

  return {
    kubernetes,
    etcd: splitImage(imageUri('etcd')),
    coredns: splitImage(imageUri('coredns')),
    pauseImage: imageUri('pause'),
    etcdVersion: components.find(({ name }) => name === 'etcd')?.gitTag ?? throwMissing('etcd'),
    artifacts: artifacts.length > 0 ? artifacts : throwMissing('kubeadm'),
  };
}

function splitImage(uri: string): Image {
  const [, repository, tag] = /^(.+)\/[^/:]+:([\w.-]+)$/.exec(uri) ?? [];
  return repository && tag ? { repository, tag } : throwMissing(`a tag on ${uri}`);
}

function throwMissing(what: string): never {
  throw new Error(`the release manifest lacks ${what}`);
}
