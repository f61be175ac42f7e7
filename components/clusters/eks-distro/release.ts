import { isDeepStrictEqual } from 'node:util';
import { releaseText } from '../../../lib/contracts/distribution';
import { Unreachable } from '../../../lib/http';
import { download, publishedChecksum, type Source } from '../../../lib/mirrors/download';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { messageOf } from '../../../lib/retry';
import { type Artifact, type Manifest, parseManifest } from './manifest';
import type { ReleaseName } from './release-name';

export interface Versions {
  readonly release: ReleaseName;
  readonly containerd: string;
  readonly runc: string;
}

interface ReleaseInputs {
  readonly versions: Versions;
  readonly source: Source;
}

export const manifestUrl = ({ minor, number }: ReleaseName): string =>
  `https://distro.eks.amazonaws.com/kubernetes-1-${minor}/kubernetes-1-${minor}-eks-${number}.yaml`;

interface UpstreamFile extends Omit<Artifact, 'sha256'> {
  readonly file: string;
  /** The URL of the list that holds the file's checksum. */
  readonly list: string;
}

/** Lists the binaries that come from GitHub, because EKS Distro doesn't ship them. */
export function upstreamFiles(
  { artifacts, etcdVersion: etcd }: Manifest,
  { containerd, runc }: Versions,
): UpstreamFile[] {
  return [...new Set(artifacts.map(({ architecture }) => architecture))].flatMap((architecture) => {
    const fromGitHub = (name: string, project: string, tag: string, file: string, list: string): UpstreamFile => {
      const folder = `https://github.com/${project}/releases/download/${tag}`;
      return { name, architecture, file, url: `${folder}/${file}`, list: `${folder}/${list}` };
    };
    const archive = `containerd-${containerd}-linux-${architecture}.tar.gz`;
    return [
      fromGitHub('containerd', 'containerd/containerd', `v${containerd}`, archive, `${archive}.sha256sum`),
      fromGitHub('runc', 'opencontainers/runc', `v${runc}`, `runc.${architecture}`, 'runc.sha256sum'),
      fromGitHub('etcdutl', 'etcd-io/etcd', etcd, `etcd-${etcd}-linux-${architecture}.tar.gz`, 'SHA256SUMS'),
    ];
  });
}

export async function resolveRelease({ versions, source }: ReleaseInputs): Promise<Manifest> {
  const manifest = parseManifest(await download(manifestUrl(versions.release), source));
  const upstream = upstreamFiles(manifest, versions).map(async ({ file, list, ...artifact }) => ({
    ...artifact,
    sha256: await publishedChecksum(list, file, source),
  }));
  return { ...manifest, artifacts: [...manifest.artifacts, ...(await Promise.all(upstream))] };
}

const pin = async (news: ReleaseInputs): Promise<{ result: Manifest }> => ({ result: await resolveRelease(news) });

/** Saves the release's images and checksums in the state, so that a node that is added later gets the same bytes. */
export const releasePin: Lifecycle<ReleaseInputs, { result: Manifest }> = {
  kind: 'Release',
  notStored: ['source'],
  create: pin,
  update: (_olds, news) => pin(news),

  async check(news, olds) {
    if (isDeepStrictEqual(olds?.versions, news.versions)) return [];
    const subject = `release ${releaseText(news.versions.release)}`;
    try {
      await resolveRelease(news);
    } catch (error) {
      if (!(error instanceof Unreachable)) return [`Can't use ${subject}: ${messageOf(error)}`];
      console.warn(`Skipped the live check that ${subject} exists: ${error.message}`);
    }
    return [];
  },
};
