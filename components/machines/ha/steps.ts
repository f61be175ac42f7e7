import pLimit from 'p-limit';
import { type ProxmoxAccess, ProxmoxApi } from '../../../lib/proxmox/api';
import { isUnknown, type Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { latestAccess } from '../connection/vm-reservation';
import { reach, type VmReference } from '../vm-pool/vm-steps';

const RESOURCES = '/cluster/ha/resources';
const RULES = '/cluster/ha/rules';
// Each member reads the rule and writes it back.
const inTurn = pLimit(1);

const sidOf = (vmId: number): string => `vm:${vmId}`;
const commentOf = (claim: string): string => `Managed by Pulumi: proxmox-eksd claim=${claim}`;
export const ruleName = (id: string): string => `eksd-apart-${id.slice(0, 8)}`;

const resourcesOf = (api: ProxmoxApi): Promise<{ sid: string; comment?: string }[]> => api.get(RESOURCES);

/** Undefined if there is no such rule. */
async function membersOf(api: ProxmoxApi, rule: string): Promise<string[] | undefined> {
  const rules = await api.get<{ rule: string; resources?: string }[]>(RULES);
  const found = rules.find((other) => other.rule === rule);
  return found && (found.resources?.split(',').sort() ?? []);
}

/** Proxmox takes no rule of fewer than two. */
async function setMembers(api: ProxmoxApi, rule: string, sids: readonly string[]): Promise<void> {
  const current = await membersOf(api, rule);
  const settings = { type: 'resource-affinity', affinity: 'negative', resources: [...sids].sort().join() };
  if (sids.length < 2) {
    if (current) await api.call('DELETE', `${RULES}/${rule}`);
  } else if (!current) {
    await api.call('POST', RULES, {
      ...settings,
      rule,
      comment: 'Managed by Pulumi: control planes on separate hosts',
    });
  } else if (current.join() !== settings.resources) await api.call('PUT', `${RULES}/${rule}`, settings);
}

/** Its random ID names the rule, so that no two stacks share one. The members fill it. */
export const haRule: Lifecycle<{ readonly access: ProxmoxAccess }> = {
  kind: 'HaRule',

  check({ access }) {
    if (!isUnknown(access)) latestAccess.remember(access);
    return [];
  },

  delete: ({ access }, id) => setMembers(new ProxmoxApi(latestAccess.orSaved(access)), ruleName(id), []),
};

export interface HaInputs extends VmReference {
  readonly rule: string;
  /** The VMIDs that must not share a host, this one among them; or none. */
  readonly apart: readonly number[];
}

async function enlist(inputs: HaInputs): Promise<object> {
  const { vmId, claim, rule, apart } = inputs;
  const [api] = await reach(inputs);
  await inTurn(async () => {
    const managed = (await resourcesOf(api)).map(({ sid }) => sid);
    const sid = sidOf(vmId);
    if (!managed.includes(sid)) await api.call('POST', RESOURCES, { sid, state: 'started', comment: commentOf(claim) });
    if (apart.length === 0) return;
    const members = apart.map(sidOf).filter((other) => other === sid || managed.includes(other));
    // The HA manager starts with the cluster's first resource, and until then counts no hosts.
    await waitFor(`Proxmox to take the HA rule ${rule}`, 120, () => setMembers(api, rule, members), 5000);
  });
  return {};
}

/** Deleting a VM takes it out of HA and of the rule, so this runs again for each incarnation. */
export const haResource: Lifecycle<HaInputs> = {
  kind: 'HaResource',
  create: enlist,
  update: (_olds, news) => enlist(news),

  async read({ access, vmId, rule, apart }) {
    const api = new ProxmoxApi(access);
    if (!(await resourcesOf(api)).some(({ sid }) => sid === sidOf(vmId))) return undefined;
    return apart.length < 2 || (await membersOf(api, rule))?.includes(sidOf(vmId)) ? {} : { apart: [] };
  },

  delete: ({ access, vmId, claim, rule }) =>
    inTurn(async () => {
      const api = new ProxmoxApi(latestAccess.orSaved(access));
      const sid = sidOf(vmId);
      const members = (await membersOf(api, rule)) ?? [];
      await setMembers(
        api,
        rule,
        members.filter((other) => other !== sid),
      );
      const isOurs = (await resourcesOf(api)).some((found) => found.sid === sid && found.comment === commentOf(claim));
      if (isOurs) await api.call('DELETE', `${RESOURCES}/${sid}`);
    }),
};
