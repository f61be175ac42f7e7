import type { Cluster } from '../cluster';
import { refuse } from '../errors';
import { sidOf } from '../ha';
import type { Routes } from '../router';

export function haRoutes(cluster: Cluster): Routes {
  const { access, ha } = cluster;
  const routes: Routes = {
    'GET /cluster/ha/resources': () => [...ha.resources.values()],

    'POST /cluster/ha/resources': ({ params: { sid = '', ...settings } }) => {
      if (!cluster.vms.has(Number(sid.replace('vm:', ''))))
        refuse(`resource '${sidOf(sid)}' does not exist in cluster`);
      if (settings.group) refuse("invalid parameter 'group': ha groups have been migrated to rules");
      ha.add(sidOf(sid), { state: 'started', ...settings });
    },

    'DELETE /cluster/ha/resources/{sid}': ({ params: { sid = '' } }) => {
      if (!ha.resources.has(sidOf(sid))) refuse(`cannot delete service '${sid}', not HA managed!`);
      ha.purge(sidOf(sid));
    },

    'GET /cluster/ha/rules': () => [...ha.rules.values()],

    'POST /cluster/ha/rules': ({ params: { rule = '', ...settings } }) => {
      if (ha.rules.has(rule)) refuse(`create ha rule failed: HA rule '${rule}' already defined`);
      ha.setRule(rule, settings, cluster.hosts.size);
    },

    'PUT /cluster/ha/rules/{rule}': ({ params: { rule = '', ...settings } }) => {
      const current = ha.rules.get(rule) ?? refuse(`update HA rules failed: HA rule '${rule}' does not exist`);
      ha.setRule(rule, { ...current, ...settings }, cluster.hosts.size);
    },

    'DELETE /cluster/ha/rules/{rule}': ({ params: { rule = '' } }) => void ha.rules.delete(rule),
  };

  const guarded = Object.entries(routes).map(([route, handler]): [string, Routes[string]] => [
    route,
    (call) => {
      access.demand('/', route.startsWith('GET') ? 'Sys.Audit' : 'Sys.Console');
      return handler(call);
    },
  ]);
  return Object.fromEntries(guarded);
}
