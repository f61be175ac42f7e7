import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { folderOf } from '../cache/recipe';
import { debian } from '../guest/recipes';
import { paths } from '../paths';
import { run } from '../processes';
import { withProgress } from '../progress';
import { type Image, images, pushImage } from './images';
import {
  archiveAsset,
  artifactPath,
  type Component,
  imageAsset,
  imageTag,
  manifestPath,
  releaseManifest,
} from './manifest';
import { kubernetes, repackaged } from './recipes';
import { CNI_PLUGINS_VERSION, COREDNS_VERSION, ETCD_VERSION, type Release } from './releases';

/** Publishes what belongs to no release: upstream's archives, apt, cloud images, the Cilium stub and its images. */
export async function publishCommon(release: Release): Promise<void> {
  const script = [join(__dirname, 'publish-common.sh'), folderOf(debian), folderOf(repackaged), ETCD_VERSION];
  await Promise.all([
    run(['bash', ...script], { cwd: paths.mirror }),
    pushImage('library/busybox:stable', images.busybox()),
    pushImage('lab/kube-proxy:stable', images.kubeProxy(release)),
  ]);
}

/** Publishes a release whose recipes are built. The manifest comes last, so it shows that all the rest is there. */
export async function publishRelease(release: Release): Promise<void> {
  const manifest = join(paths.mirror, manifestPath(release));
  if (existsSync(manifest)) return;
  await withProgress(`Publishing release ${release.channel}-${release.number}`, async () => {
    await pushImage(`eks-distro/kubernetes/pause:${release.pauseAlias}`, images.pause());
    const components = await publishComponents(release);
    await writeFile(manifest, stringify(releaseManifest(release, components), { aliasDuplicateObjects: false }));
  });
}

async function publishComponents(release: Release): Promise<Component[]> {
  const version = release.kubernetes;
  const image = async (repository: string, gitTag: string, content: Image): Promise<object> => {
    const reference = `eks-distro/${repository}:${imageTag(release, gitTag)}`;
    return imageAsset(basename(repository), reference, await pushImage(reference, content));
  };
  const binary = (name: string): Promise<object> => {
    const file = join(folderOf(kubernetes(release)), 'bin', name);
    return publishArchive(release, `kubernetes/${version}`, `bin/linux/amd64/${name}`, file);
  };
  const tarball = (folder: string, name: string, gitTag: string): Promise<object> => {
    const file = join(folderOf(repackaged), `${name}.tar.gz`);
    return publishArchive(release, `${folder}/${gitTag}`, `${name}-linux-amd64-${gitTag}.tar.gz`, file);
  };
  const component = async (name: string, gitTag: string, ...assets: Promise<object>[]): Promise<Component> => ({
    name,
    gitTag,
    assets: await Promise.all(assets),
  });

  const servers = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map((name) =>
    image(`kubernetes/${name}`, version, images.server(release, name)),
  );
  const pause = image('kubernetes/pause', version, images.pause());
  const etcd = image('etcd-io/etcd', ETCD_VERSION, images.etcd());
  return Promise.all([
    component('cni-plugins', CNI_PLUGINS_VERSION, tarball('plugins', 'cni-plugins', CNI_PLUGINS_VERSION)),
    component('coredns', COREDNS_VERSION, image('coredns/coredns', COREDNS_VERSION, images.coreDns())),
    component('etcd', ETCD_VERSION, etcd, tarball('etcd', 'etcd', ETCD_VERSION)),
    component('kube-proxy', version, image('kubernetes/kube-proxy', version, images.kubeProxy(release))),
    component('kubernetes', version, ...servers, pause, ...['kubeadm', 'kubelet', 'kubectl'].map(binary)),
  ]);
}

async function publishArchive(release: Release, folder: string, name: string, file: string): Promise<object> {
  const path = artifactPath(release, `${folder}/${name}`);
  const link = join(paths.mirror, path);
  await mkdir(dirname(link), { recursive: true });
  await rm(link, { force: true });
  await symlink(file, link);

  const content = await readFile(file);
  const publishChecksum = async (algorithm: string): Promise<string> => {
    const checksum = createHash(algorithm).update(content).digest('hex');
    await writeFile(`${link}.${algorithm}`, `${checksum}  ${name}\n`);
    return checksum;
  };
  return archiveAsset(name, path, { sha256: await publishChecksum('sha256'), sha512: await publishChecksum('sha512') });
}
