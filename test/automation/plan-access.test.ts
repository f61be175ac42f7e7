import { makePlan } from '../../automation/plan';
import { componentType, stepType } from '../../lib/contracts/names';
import { user } from '../components/workloads/access/fixture';

const parent = `urn:pulumi:test::proxmox-eksd::${componentType('ClusterAccess')}::access`;

function linesOf(op: string, before?: object[], after?: object[]) {
  const event = (type: string, urn: string, op: string, more: (grants) => object): any => ({
    resourcePreEvent: { metadata: { op, type, urn, old: before && more(before), new: after && more(after) } },
  });
  const steps = (['AccessAccounts', 'AccessRoles'] as const)
    .map(stepType)
    .map((type) =>
      event(type, parent.replace('::access', `$${type}::access`), op, (grants) => ({ parent, inputs: { grants } })),
    );
  const component = event(componentType('ClusterAccess'), parent, op === 'update' ? 'same' : op, () => ({}));
  return makePlan({ stack: 'test', events: [component, ...steps] }).other;
}

const GROUP = { ...user('oidc:dev', 'edit', 'shop'), kind: 'group' };

test('the plan names who gains or loses what', () => {
  const before = [user('alice'), user('ci', 'edit'), user('ops', 'view', 'shop'), GROUP];
  expect(linesOf('update', before, [user('alice'), user('bob', 'admin', 'a', 'b'), user('ci', 'edit', 'web')])).toEqual(
    [
      'Access: bob gains admin in a and b',
      'Access: ci goes from edit in the whole cluster to edit in web',
      'Access: ops loses view in shop, and every login',
      'Access: the group oidc:dev loses edit in shop',
    ],
  );
});

test('it does so when the section comes or goes, and says when only the cluster differs', () => {
  expect(linesOf('create', undefined, [GROUP])).toEqual(['Access: the group oidc:dev gains edit in shop']);
  expect(linesOf('delete', [user('ops')])).toEqual(['Access: ops loses view in the whole cluster, and every login']);
  expect(linesOf('update', [GROUP], [GROUP])).toEqual([expect.stringContaining('put back as declared')]);
});
