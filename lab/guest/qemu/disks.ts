import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { paths } from '../../paths';
import { run } from '../../processes';
import { type Boot, type DataDisk, ROOT_DISK } from '../../proxmox/hypervisor';

export const CLOUD_INIT_CD = 'cloud-init.iso';

export const diskFile = (vmId: number, slot: string): string => join(paths.guest(vmId), `${slot}.raw`);

export const disksOf = (boot: Boot): DataDisk[] => [
  { slot: ROOT_DISK, sizeBytes: boot.rootDiskBytes },
  ...boot.dataDisks,
];

export async function copyDisk(source: string, target: string): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  await run(['cp', '--reflink=auto', '--sparse=always', source, target]);
}

/** Makes the disk's file, or grows it. */
export async function provideDisk(vmId: number, { slot, sizeBytes }: DataDisk): Promise<void> {
  await run(['truncate', '--size', `>${sizeBytes}`, diskFile(vmId, slot)]);
}

/** At a VM's first start, its root disk is a copy of the image. */
export async function provideDisks(boot: Boot, image: string): Promise<void> {
  const root = diskFile(boot.vmId, ROOT_DISK);
  if (!existsSync(root)) await copyDisk(join(image, 'disk.raw'), root);
  for (const disk of disksOf(boot)) await provideDisk(boot.vmId, disk);
}

export async function writeCloudInitCd({ vmId, cloudInit }: Boot, qemu: string): Promise<void> {
  if (!cloudInit) return;
  const cwd = paths.guest(vmId);
  const files = {
    'user-data': cloudInit.userData,
    'meta-data': cloudInit.metaData,
    'network-config': cloudInit.networkConfig,
  };
  for (const [name, text] of Object.entries(files)) await writeFile(join(cwd, name), text);
  await run([join(qemu, 'bin/genisoimage'), '-R', '-V', 'cidata', '-o', CLOUD_INIT_CD, ...Object.keys(files)], { cwd });
}
