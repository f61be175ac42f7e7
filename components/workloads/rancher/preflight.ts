import type { z } from 'zod';
import { certificatesIn } from '../../../lib/schema/certificates';
import { type Problem, under } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import { absentOn, type RancherAccess, RancherApi, Untrusted } from './api';
import { rancherSectionSchema } from './settings';

/** What would keep an agent from connecting, however long it tried. Paths are within the `rancher` section. */
export async function settingProblems(access: RancherAccess): Promise<Problem[]> {
  const api = new RancherApi(access);
  const [serverUrl, tlsMode, cacerts] = await Promise.all([
    setting(api, 'server-url'),
    setting(api, 'agent-tls-mode'),
    setting(api, 'cacerts'),
  ]);
  // Otherwise agents meet another listener than we do, whose certificate we can't judge.
  const isSameHost = URL.parse(serverUrl)?.origin === access.url;
  const faults = [
    !serverUrl && 'server-url is empty, so it makes no manifest; set it under Global Settings',
    !cacerts &&
      tlsMode === 'strict' &&
      "agent-tls-mode is strict while cacerts is empty, so agents trust nothing; set it to system-store, or add Rancher's CA",
    cacerts &&
      tlsMode === 'strict' &&
      isSameHost &&
      !(await isSignedBy(cacerts, access)) &&
      "cacerts, all that agents trust, did not sign its certificate; correct Rancher's tls-ca secret",
  ];
  return faults.flatMap((fault) => (fault ? { path: 'url', message: `names a Rancher whose ${fault}` } : []));
}

async function setting(api: RancherApi, name: string): Promise<string> {
  const found = await api
    .call<{ value?: string; default?: string }>('GET', `/v3/settings/${name}`)
    .catch(absentOn(404));
  return (found?.value || found?.default) ?? '';
}

async function isSignedBy(ca: string, access: RancherAccess): Promise<boolean> {
  try {
    await new RancherApi({ ...access, ca }).download('/ping');
    return true;
  } catch (error) {
    if (error instanceof Untrusted) return false;
    throw error;
  }
}

/** The same for a stack's section as it was typed. Throws if Rancher can't be asked. */
export async function rancherProblems(
  section: z.input<typeof rancherSectionSchema>,
  token: string | undefined,
): Promise<Problem[]> {
  const { url, caFile, timeout: seconds } = readSettings('rancher', rancherSectionSchema, section);
  return under('rancher', await settingProblems({ key: '', url, ca: certificatesIn(caFile), token, seconds }));
}
