import type { Wants } from '../mirrors/wants';
import { readSettings } from '../settings/read';
import { localSchema } from './local-settings';
import { chartSource, chartValues, csiArgsSchema } from './proxmox-csi-chart';

export function localWants(options: object): Wants {
  const { image, helperImage } = readSettings('storage.local', localSchema, options);
  return { images: [image, helperImage] };
}

export function proxmoxCsiWants(options: object): Wants {
  const settings = readSettings('storage.proxmoxCsi', csiArgsSchema, options);
  const rest = { version: settings.version, values: chartValues(settings, 'config') };
  return { charts: [(mirrors) => ({ ...chartSource({ ...settings, mirrors }), ...rest })] };
}
