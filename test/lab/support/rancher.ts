import * as lab from '../../../lab';
import type { Conditions } from '../../../lab/rancher/state';

/** Calls the lab's Rancher as its admin. */
export async function rancher(method: string, path: string, body?: object) {
  const options = [
    `url = "${lab.RANCHER_URL}${path}"`,
    `header = "Authorization: Bearer ${lab.readSecrets().rancherToken}"`,
    ...(body ? [`data = ${JSON.stringify(JSON.stringify(body))}`] : []),
  ];
  const { stdout } = await lab.exec(['curl', '--silent', '-X', method, '--config', '-'], { input: options.join('\n') });
  return JSON.parse(stdout);
}

export const setConditions = (conditions: Partial<Conditions>) => rancher('PUT', '/lab/conditions', conditions);

export const clusterInRancher = (id: string) => rancher('GET', `/v3/clusters/${id}`);

export const setOwners = (id: string, users: string[]) => rancher('PUT', `/lab/owners/${id}`, users);
