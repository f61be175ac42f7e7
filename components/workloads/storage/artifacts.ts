import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { readSettings } from '../../../lib/schema/read';
import { localSchema } from './local-settings';
import { chartSource, chartValues, csiArgsSchema } from './proxmox-csi-chart';
import { DEFAULT_CSI_CHART } from './proxmox-csi-settings';

export function localStorageArtifacts(options: object): RequiredArtifacts {
  const { image, helperImage } = readSettings('storage.local', localSchema, options);
  return { images: [image, helperImage] };
}

export function proxmoxCsiArtifacts(options: object, pinned = DEFAULT_CSI_CHART): RequiredArtifacts {
  const settings = readSettings('storage.proxmoxCsi', csiArgsSchema, options);
  const rest = { version: settings.version ?? pinned, values: chartValues(settings, 'config') };
  return { charts: [(mirrors) => ({ ...chartSource({ ...settings, mirrors }), ...rest })] };
}
