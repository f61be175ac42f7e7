import { join } from 'node:path';
import type { Recipe } from '../cache/recipe';
import { debian } from '../guest/recipes';
import { coreDns } from '../toolchain/recipes';
import { ETCD_VERSION, type Release } from './releases';

export const crane: Recipe = {
  name: 'crane',
  title: 'crane, to push images',
  script: join(__dirname, 'build-conda.sh'),
  args: ['crane=0.21'],
};

export const repackaged: Recipe = {
  name: 'repackaged',
  title: 'containerd, etcd and the CNI plugins',
  script: join(__dirname, 'build-repackaged.sh'),
  args: [debian, ETCD_VERSION],
};

export const kubernetes = ({ kubernetes: version }: Release): Recipe => ({
  name: `kubernetes-${version}`,
  title: `Kubernetes ${version}`,
  script: join(__dirname, 'build-conda.sh'),
  args: ['server', 'node', 'client'].map((part) => `kubernetes-${part}=${version.slice(1)}`),
});

export const kubernetesLayers = (release: Release): Recipe => ({
  name: `kubernetes-layers-${release.kubernetes}`,
  title: `the images of Kubernetes ${release.kubernetes}`,
  script: join(__dirname, 'build-kubernetes-layers.sh'),
  args: [kubernetes(release)],
});

export function recipesOf(release: Release): Recipe[] {
  return [crane, repackaged, coreDns, kubernetes(release), kubernetesLayers(release)];
}
