import { delimiter, join } from 'node:path';
import { REGISTRY } from '../addresses';
import { folderOf, type Recipe } from '../cache/recipe';
import { paths } from '../paths';
import { type Argv, run } from '../processes';
import { rancherAgent } from '../rancher/recipes';
import { insideLab } from '../runtime/enter';
import { coreDns, localPathProvisioner } from '../toolchain/recipes';
import { rabbitMqServer, rabbitMqSystem } from './rabbitmq/recipes';
import { crane, etcdArchives, kubernetesLayers, repackaged, traefik } from './recipes';
import { registryDir } from './registry';
import type { Release } from './releases';

export interface Image {
  readonly layers: readonly string[];
  readonly entrypoint?: readonly string[];
  readonly command?: readonly string[];
  readonly environment?: Readonly<Record<string, string>>;
}

const PATH = '/usr/local/bin:/usr/sbin:/usr/bin:/bin';

const layer = (recipe: Recipe, name: string): string => join(folderOf(recipe), `${name}.tar.zst`);

export const images = {
  busybox: (): Image => ({ layers: [layer(repackaged, 'busybox')], command: ['sh'] }),
  // Like the real pause image, this one exits on a signal. A bare `sleep` as process 1 would delay every shutdown.
  pause: (): Image => ({
    layers: [layer(repackaged, 'busybox')],
    entrypoint: ['sh', '-c', 'trap exit TERM; sleep inf & wait'],
  }),
  etcd: (release: Release): Image => ({
    layers: [layer(repackaged, 'etcd-libraries'), layer(etcdArchives(release), 'etcd')],
    command: ['etcd'],
  }),
  coreDns: (): Image => images.program(coreDns, 'coredns'),
  server: (release: Release, name: string): Image => ({
    layers: [layer(repackaged, 'loader'), layer(kubernetesLayers(release), name)],
  }),
  kubeProxy: (release: Release): Image => ({
    layers: [layer(repackaged, 'iptables'), layer(kubernetesLayers(release), 'kube-proxy')],
  }),
  localPathProvisioner: (): Image => ({
    layers: [layer(localPathProvisioner, 'provisioner')],
    command: ['/usr/bin/local-path-provisioner'],
  }),
  /** An image with one program, in its root folder. */
  program: (recipe: Recipe, name: string): Image => ({ layers: [layer(recipe, name)], entrypoint: [`/${name}`] }),
  traefik: (): Image => ({
    layers: [layer(repackaged, 'loader'), layer(traefik, 'traefik')],
    entrypoint: ['/traefik'],
  }),
  rancherAgent: (): Image => images.program(rancherAgent, 'agent'),
  rabbitMq: (version: string): Image => ({
    layers: [layer(rabbitMqSystem, 'system'), layer(rabbitMqServer(version), 'server')],
    entrypoint: ['docker-entrypoint.sh'],
    command: ['rabbitmq-server'],
    environment: {
      PATH: `/opt/rabbitmq/sbin:/opt/erlang/bin:${PATH}`,
      HOME: '/var/lib/rabbitmq',
      LANG: 'C.UTF-8',
      LANGUAGE: 'C.UTF-8',
      LC_ALL: 'C.UTF-8',
      RABBITMQ_DATA_DIR: '/var/lib/rabbitmq',
      RABBITMQ_HOME: '/opt/rabbitmq',
      RABBITMQ_VERSION: version,
      RUNNING_UNDER_SYSTEMD: 'true',
    },
  }),
};

/** Pushes an image to the lab's registry, and returns its digest. */
export async function pushImage(reference: string, image: Image): Promise<string> {
  const { layers, entrypoint = [], command = [], environment = { PATH } } = image;
  const variables = Object.entries(environment).map(([name, value]) => `${name}=${value}`);
  const script = [join(__dirname, 'push-image.sh'), `${REGISTRY}/${reference}`, entrypoint.join(), command.join()];
  return withCrane(['bash', ...script, variables.join(), ...layers]);
}

/** Pushes the image in an archive, as `docker save` writes it, to the lab's registry. */
export async function pushArchive(reference: string, archive: string): Promise<void> {
  await withCrane(['crane', 'push', archive, `${REGISTRY}/${reference}`]);
}

function withCrane(argv: Argv): Promise<string> {
  const env = {
    PATH: [join(folderOf(crane), 'bin'), process.env.PATH].join(delimiter),
    DOCKER_CONFIG: registryDir,
    SSL_CERT_FILE: paths.caFile,
  };
  return run(insideLab(argv), { env, timeout: 300_000 });
}
