import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { parse, stringify } from 'yaml';
import { registryOf } from '../../lib/mirrors/locate';
import { LabError } from '../errors';
import { paths } from '../paths';
import { run } from '../processes';
import { runningLab } from '../runtime/record';
import { pushArchive } from './images';
import { markPublished } from './workloads';

/**
 * Publishes what a person has brought from outside. Each `.tar` file is an image for the registry. Any other file is
 * served by the mirror at its path in the folder, and a folder of packaged charts becomes a Helm repository.
 */
export async function publishFolder(folder: string): Promise<void> {
  runningLab();
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw new LabError(`${folder} is not a folder.`);
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
    statSync(join(folder, file)).isFile(),
  );
  for (const file of files) {
    if (file.endsWith('.tar')) await publishImage(resolve(folder, file));
    else serve(join(folder, file), join(paths.mirror, file));
  }
  const repositories = new Set(files.filter(isChart).map((file) => join(paths.mirror, dirname(file))));
  for (const repository of repositories) writeFileSync(join(repository, 'index.yaml'), await helmIndex(repository));
}

const isChart = (file: string): boolean => file.endsWith('.tgz');

function serve(file: string, target: string): void {
  mkdirSync(dirname(target), { recursive: true });
  // The target may be a link into the cache, which a copy would write through.
  rmSync(target, { force: true });
  copyFileSync(file, target);
}

const extract = (archive: string, pattern: string): Promise<string> =>
  run(['tar', '--extract', '--to-stdout', '--file', archive, '--wildcards', '--no-wildcards-match-slash', pattern]);

/** Returns the `index.yaml` of a folder of packaged charts, with links that are relative to it. */
export async function helmIndex(folder: string): Promise<string> {
  const entries: Record<string, object[]> = {};
  for (const file of readdirSync(folder).filter(isChart)) {
    const archive = join(folder, file);
    const chart = parse(await extract(archive, '*/Chart.yaml')) as { name: string };
    const digest = createHash('sha256').update(readFileSync(archive)).digest('hex');
    (entries[chart.name] ??= []).push({ ...chart, urls: [file], digest });
  }
  return stringify({ apiVersion: 'v1', entries });
}

/** The lab's registry mirrors every registry, so an image is known there by the rest of its name. */
export function pathInRegistry(image: string): string {
  const registry = registryOf(image);
  const path = image.startsWith(`${registry}/`) ? image.slice(registry.length + 1) : image;
  return registry.endsWith('docker.io') && !path.includes('/') ? `library/${path}` : path;
}

async function publishImage(archive: string): Promise<void> {
  const images = JSON.parse(await extract(archive, 'manifest.json')) as { RepoTags: string[] | null }[];
  const tags = images.length === 1 ? (images[0]?.RepoTags ?? []) : [];
  if (tags.length === 0) {
    throw new LabError(`${archive} must hold one image with a tag: docker save NAME:TAG -o ${basename(archive)}`);
  }
  for (const reference of tags.map(pathInRegistry)) {
    await pushArchive(reference, archive);
    markPublished(reference);
  }
}
