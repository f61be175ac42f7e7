import { digest } from '../../../lib/digest';
import { type Passwords } from '../shared/containerd';
import type { Settings } from './args';
import { sortsIssuerLast } from './kubeadm';
import { type ComponentVersions, versionsOf } from './versions';

/** A key added here with a default would roll every existing cluster: leave it out while it has its default. */
export function revisionOf(
  settings: Settings,
  controlPlane: boolean,
  mirrorCa: string,
  passwords: Passwords,
  versions: ComponentVersions = versionsOf(settings),
): string {
  const { release, kubelet, mirrors } = settings;
  const containerd = { ...settings.containerd, version: versions.containerd, runcVersion: versions.runc };
  const { apiServer, controllerManager, scheduler, etcd, kubeProxy, extraSans, serviceAccountIssuer } = settings;
  const everyNode = {
    release,
    containerd,
    kubelet,
    registries: mirrors.registries,
    proxy: mirrors.proxy,
    mirrorCa,
    passwords,
  };
  const own = { apiServer, controllerManager, scheduler, etcd, kubeProxy, extraSans, serviceAccountIssuer };
  // Control planes that may sign with the wrong issuer roll once, to get the order right.
  const issuerOrder = sortsIssuerLast(settings) && { issuerFirst: true };
  return digest(controlPlane ? { ...everyNode, ...own, ...issuerOrder } : everyNode);
}
