import type { ProxmoxSettings } from '../../../lib/proxmox/settings';
import { unsafeReplacement, unsafeToReplace } from '../../../lib/proxmox/unreferenced-disks';
import { valueIfKnown } from '../../../lib/pulumi/outputs';
import type { Problem } from '../../../lib/schema/problems';
import type { ProxmoxInventory } from '../connection/inventory';
import { type Image, imageFileName } from './image';
import type { TemplateSettings } from './settings';

interface Wanted {
  readonly settings: TemplateSettings;
  readonly proxmox: ProxmoxSettings;
  readonly image: Image;
  readonly templates: readonly { readonly host: string; readonly vmId: number }[];
}

/** Refuses the edits that replace a thin template, for as long as its replacement would delete other volumes. */
export async function replacementProblems(
  name: string,
  wanted: Wanted,
  inventory: ProxmoxInventory,
): Promise<Problem[]> {
  const { settings, proxmox, image } = wanted;
  const unsafe = await unsafeToReplace(inventory);
  const problems: Problem[] = [];
  for (const { host, vmId } of wanted.templates) {
    const saved = unsafe.get(`${name}-${host}`);
    if (!saved) continue;
    // It is unknown in the preview that picks a new build.
    const checksum = (await valueIfKnown(image.checksum)) ?? '';
    const disk = saved.disks?.[0];
    const changes = {
      vmId: saved.vmId !== vmId,
      firmware: (saved.bios ?? 'seabios') !== settings.firmware,
      disk: disk?.size !== settings.disk || disk.datastoreId !== proxmox.datastore,
      image: disk?.importFrom !== `${proxmox.imageDatastore}:import/${imageFileName(vmId, checksum, image.extension)}`,
    };
    const [path] = Object.entries(changes).find(([, isChanged]) => isChanged) ?? [];
    if (path) problems.push(unsafeReplacement(path, `the template on ${host}`, saved.vmId));
  }
  return problems;
}
