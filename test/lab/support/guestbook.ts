import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as lab from '../../../lab';
import { build, folderOf } from '../../../lab/cache/recipe';
import { pushImage } from '../../../lab/mirror/images';
import { crane } from '../../../lab/mirror/recipes';
import { registryDir } from '../../../lab/mirror/registry';

const go = ['go.sh', 'go/kubernetes'].map((path) => ({ source: join(__dirname, '../../../lab/toolchain', path) }));

const kubebuilder = {
  name: 'kubebuilder',
  title: 'kubebuilder and controller-gen',
  script: join(__dirname, 'build-kubebuilder.sh'),
  // The last release for the Kubernetes libraries that the kubernetes plugin has.
  args: [...go, 'v4.7.1', 'v0.18.0'],
};

const guestbook = {
  name: 'guestbook',
  title: 'the Guestbook operator',
  script: join(__dirname, 'build-guestbook.sh'),
  args: [...go, kubebuilder, { source: join(__dirname, 'guestbook-logic.go') }],
};

/**
 * Builds the Guestbook operator and pushes its image. `operators` goes into a stack's config, and `secrets` are to be
 * set there. The stack then has the Guestbook `default/guestbook-sample`, with the condition Ready.
 */
export async function publishGuestbook(tag = 'v1', project: 'plain' | 'hooked' = 'plain') {
  const folder = await build(guestbook);
  const image = `webapp/guestbook:${tag}`;
  await pushImage(image, { layers: [join(folder, `${project}.tar.zst`)], entrypoint: ['/manager'] });
  // The user of kubebuilder's Dockerfile, without which the manifest's runAsNonRoot refuses the image.
  const mutate = ['mutate', `${lab.REGISTRY}/${image}`, '--user', '65532:65532'];
  await lab.exec([join(folderOf(crane), 'bin/crane'), ...mutate], { env: { DOCKER_CONFIG: registryDir } });

  const kustomization = join(folder, project, 'config/default');
  const manifest = join(lab.paths.stateDir, `guestbook-${tag}.yaml`);
  writeFileSync(manifest, (await lab.exec(['kubectl', 'kustomize', kustomization])).stdout);
  const entry = {
    manifest,
    images: { manager: `${lab.REGISTRY}/${image}` },
    login: { registry: lab.REGISTRY, username: lab.REGISTRY_USER },
    resources: [{ file: join(folder, project, 'config/samples/webapp_v1_guestbook.yaml'), waitFor: 'Ready' }],
  };
  const secrets = { operatorPasswords: JSON.stringify({ guestbook: lab.readSecrets().registryPassword }) };
  return { operators: { guestbook: entry }, secrets, kustomization };
}
