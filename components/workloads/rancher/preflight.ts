import type { Problem } from '../../../lib/schema/problems';
import { ignoreStatus, type RancherAccess, RancherApi, UntrustedCertificateError } from './api';

/**
 * Finds Rancher settings that would keep an agent from ever connecting. Paths are relative to the `rancher` section.
 */
export async function settingProblems(access: RancherAccess): Promise<Problem[]> {
  const api = new RancherApi(access);
  const [serverUrl, tlsMode, cacerts] = await Promise.all([
    setting(api, 'server-url'),
    setting(api, 'agent-tls-mode'),
    setting(api, 'cacerts'),
  ]);
  // If server-url is another host, agents may see a different certificate, which can't be checked from here.
  const isSameHost = URL.parse(serverUrl)?.origin === access.url;
  const reasons = [
    !serverUrl && 'server-url is empty, so it serves no registration manifest; set it under Global Settings',
    !cacerts &&
      tlsMode === 'strict' &&
      "agent-tls-mode is strict while cacerts is empty, so agents trust nothing; set it to system-store, or add Rancher's CA",
    cacerts &&
      tlsMode === 'strict' &&
      isSameHost &&
      !(await isSignedBy(cacerts, access)) &&
      "cacerts setting did not sign its certificate, and agents trust no other CA; correct Rancher's tls-ca secret",
  ];
  return reasons.flatMap((reason) => (reason ? { path: 'url', message: `names a Rancher whose ${reason}` } : []));
}

async function setting(api: RancherApi, name: string): Promise<string> {
  const found = await api
    .call<{ value?: string; default?: string }>('GET', `/v3/settings/${name}`)
    .catch(ignoreStatus(404));
  return (found?.value || found?.default) ?? '';
}

async function isSignedBy(ca: string, access: RancherAccess): Promise<boolean> {
  try {
    await new RancherApi({ ...access, ca }).download('/ping');
    return true;
  } catch (error) {
    if (error instanceof UntrustedCertificateError) return false;
    throw error;
  }
}
