import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Recipe } from '../cache/recipe';
import { publishMicroK8s } from '../microk8s/publish';
import { say, withProgress } from '../progress';
import { AGENT_IMAGE, rancherAgent } from '../rancher/recipes';
import {
  neededAddons,
  neededMicroK8s,
  neededRabbitMq,
  needsLocalProvisioner,
  needsRancherAgent,
} from '../toolchain/needs';
import { localPathProvisioner, metalLb, metricsServer, PROVISIONER_VERSION } from '../toolchain/recipes';
import { type Image, images, pushImage } from './images';
import { RABBITMQ_VERSIONS, rabbitMqServer, rabbitMqSystem } from './rabbitmq/recipes';
import { traefik } from './recipes';
import { registryDir } from './registry';

const publishedDir = join(registryDir, 'published');

// Each image has the tag that its add-on's chart asks for. The lab can't build cert-manager.
const ADDON_IMAGES: Record<string, [reference: string, recipe: Recipe, image: () => Image][]> = {
  metrics: [
    ['metrics-server/metrics-server:v0.8.1', metricsServer, () => images.program(metricsServer, 'metrics-server')],
  ],
  loadBalancer: ['controller', 'speaker'].map((name) => [
    `metallb/${name}:v0.16.1`,
    metalLb,
    () => images.program(metalLb, name),
  ]),
  ingress: [['library/traefik:v3.7.11', traefik, images.traefik]],
};

/** Publishes the images of a stack's workloads. Most stacks have none, so `lab up` leaves them out. */
export async function publishWorkloads(stackFileText: string): Promise<void> {
  const rabbitMq = neededRabbitMq(stackFileText);
  const microK8s = neededMicroK8s(stackFileText);
  const addonImages = neededAddons(stackFileText).flatMap((name) => ADDON_IMAGES[name] ?? []);
  await Promise.all([
    microK8s && publishSnap(microK8s),
    needsLocalProvisioner(stackFileText) && publishProvisioner(),
    needsRancherAgent(stackFileText) && publishOnce(AGENT_IMAGE, [rancherAgent], images.rancherAgent),
    rabbitMq && publishRabbitMq(rabbitMq),
    ...addonImages.map(([reference, recipe, image]) => publishOnce(reference, [recipe], image)),
  ]);
}

async function publishSnap(version: string): Promise<void> {
  await publishOnce('lab/pause:stable', [], images.pause);
  await publishOnce('lab/coredns:stable', [], images.coreDns);
  await publishMicroK8s(version);
}

function publishProvisioner(): Promise<void> {
  const reference = `rancher/local-path-provisioner:${PROVISIONER_VERSION}`;
  return publishOnce(reference, [localPathProvisioner], images.localPathProvisioner);
}

async function publishRabbitMq(version: string): Promise<void> {
  // This is not an error: the program validates the version itself, and the stack may name another image.
  if (!RABBITMQ_VERSIONS.includes(version)) {
    return say(`The lab has no image of RabbitMQ ${version}; it has ${RABBITMQ_VERSIONS.join(', ')}.`);
  }
  const recipes = [rabbitMqSystem, rabbitMqServer(version)];
  await publishOnce(`library/rabbitmq:${version}-management`, recipes, () => images.rabbitMq(version));
}

async function publishOnce(reference: string, recipes: readonly Recipe[], image: () => Image): Promise<void> {
  if (existsSync(markOf(reference))) return;
  await Promise.all(recipes.map(build));
  await withProgress(`Publishing ${reference}`, () => pushImage(reference, image()));
  markPublished(reference);
}

const markOf = (reference: string): string => join(publishedDir, encodeURIComponent(reference));

/** Keeps the lab from building and publishing an image of its own under this reference. */
export function markPublished(reference: string): void {
  mkdirSync(publishedDir, { recursive: true });
  writeFileSync(markOf(reference), '');
}
