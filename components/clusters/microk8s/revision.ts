import { digest } from '../../../lib/digest';
import { trustedCa } from '../../../lib/mirrors/settings';
import type { Passwords } from '../shared/containerd';
import type { Settings } from './args';

/** A key added here with a default would roll every existing cluster: leave it out while it has its default. */
export function revisionOf(settings: Settings, controlPlane: boolean, passwords: Passwords): string {
  const {
    channel,
    refresh,
    kubelet,
    mirrors,
    apiServer,
    controllerManager,
    scheduler,
    extraSans,
    serviceAccountIssuer,
  } = settings;
  const { registries, proxy } = mirrors;
  const everyNode = { channel, refresh, kubelet, registries, proxy, mirrorCa: trustedCa(mirrors), passwords };
  const own = { apiServer, controllerManager, scheduler, extraSans, serviceAccountIssuer };
  return digest(controlPlane ? { ...everyNode, ...own } : everyNode);
}
