import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { hasDefaultContainerd } from '../mirror/publish';
import { DEBIAN_CONTAINERD } from '../mirror/releases';
import { paths } from '../paths';
import { isMicroK8s, sectionOf } from '../toolchain/needs';

const VERSION = ['config', 'proxmox-eksd:cluster', 'containerd', 'version'];

/** Makes a stack file ask for Debian's containerd, as long as the mirror lacks the default one. */
export function withPublishedContainerd(text: string): string {
  const cluster = sectionOf(text, 'cluster');
  if (!cluster || isMicroK8s(cluster)) return text;
  const document = parseDocument(text);
  if (!hasDefaultContainerd()) document.setIn(VERSION, DEBIAN_CONTAINERD);
  else if (document.getIn(VERSION) === DEBIAN_CONTAINERD) document.deleteIn(VERSION);
  return document.toString();
}

/** Once the default containerd is published, each stack takes it with its next `up`. */
export function useDefaultContainerd(): void {
  for (const name of readdirSync(paths.stacks)) {
    const file = join(paths.stacks, name);
    if (name.endsWith('.yaml')) writeFileSync(file, withPublishedContainerd(readFileSync(file, 'utf8')));
  }
}
