import { digest } from '../../../lib/digest';
import { trustedCa } from '../../../lib/mirrors/settings';
import { mirrorsRevision, type Passwords } from '../shared/containerd';
import { settingsThatRoll } from '../shared/revision';
import type { Settings } from './args';
import { microK8sSchema } from './settings';

// Like those in shared/revision.ts, this constant is part of running clusters' revisions. Never edit it.
const EVERY_NODE_DEFAULTS = { refresh: 0 };

/** A digest of everything that a node is configured from. The node is drained and updated when it changes. */
export function revisionOf(settings: Settings, controlPlane: boolean, passwords: Passwords): string {
  return digest({
    ...EVERY_NODE_DEFAULTS,
    ...settingsThatRoll(microK8sSchema, settings, controlPlane),
    ...mirrorsRevision(settings.mirrors, passwords),
    mirrorCa: trustedCa(settings.mirrors),
    passwords,
  });
}
