import deepmerge from 'deepmerge';
import { digest } from '../../../lib/digest';
import { mirrorsRevision, type Passwords } from '../shared/containerd';
import { settingsThatRoll } from '../shared/revision';
import type { Settings } from './args';
import { withFileContents } from './control-plane-features';
import { sortsIssuerLast } from './kubeadm';
import { clusterSchema } from './settings';
import { type ComponentVersions, versionsOf } from './versions';

// Like those in shared/revision.ts, these two constants are part of running clusters' revisions. Never edit them.
const EVERY_NODE_DEFAULTS = { kubelet: { config: {} }, containerd: { cri: {} } };
const CONTROL_PLANE_DEFAULTS = { etcd: { extraArgs: {} }, kubeProxy: { config: {} } };

/** A digest of everything that a node is configured from. The node is drained and updated when it changes. */
export function revisionOf(
  settings: Settings,
  controlPlane: boolean,
  mirrorCa: string,
  passwords: Passwords,
  versions: ComponentVersions = versionsOf(settings),
): string {
  return digest(
    deepmerge.all([
      EVERY_NODE_DEFAULTS,
      controlPlane ? CONTROL_PLANE_DEFAULTS : {},
      settingsThatRoll(clusterSchema, withFileContents(settings), controlPlane),
      { containerd: { version: versions.containerd, runcVersion: versions.runc }, mirrorCa, passwords },
      mirrorsRevision(settings.mirrors, passwords),
      // Control planes that may sign with the wrong issuer roll once, to get the order right.
      controlPlane && sortsIssuerLast(settings) ? { issuerFirst: true } : {},
    ]),
  );
}
