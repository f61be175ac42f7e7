import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, type Recipe } from '../cache/recipe';
import { publishMicroK8s } from '../microk8s/publish';
import { say, withProgress } from '../progress';
import { AGENT_IMAGE, rancherAgent } from '../rancher/recipes';
import { neededMicroK8s, neededRabbitMq, needsLocalProvisioner, needsRancherAgent } from '../toolchain/needs';
import { localPathProvisioner, PROVISIONER_VERSION } from '../toolchain/recipes';
import { type Image, images, pushImage } from './images';
import { RABBITMQ_VERSIONS, rabbitMqServer, rabbitMqSystem } from './rabbitmq/recipes';
import { registryDir } from './registry';

const publishedDir = join(registryDir, 'published');

/** Publishes the images of a stack's workloads. Most stacks have none, so `lab up` leaves them out. */
export async function publishWorkloads(stackFileText: string): Promise<void> {
  const rabbitMq = neededRabbitMq(stackFileText);
  const microK8s = neededMicroK8s(stackFileText);
  await Promise.all([
    microK8s && publishSnap(microK8s),
    needsLocalProvisioner(stackFileText) && publishProvisioner(),
    needsRancherAgent(stackFileText) && publishOnce(AGENT_IMAGE, [rancherAgent], images.rancherAgent),
    rabbitMq && publishRabbitMq(rabbitMq),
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
  const mark = join(publishedDir, encodeURIComponent(reference));
  if (existsSync(mark)) return;
  await Promise.all(recipes.map(build));
  await withProgress(`Publishing ${reference}`, () => pushImage(reference, image()));
  mkdirSync(publishedDir, { recursive: true });
  writeFileSync(mark, '');
}
