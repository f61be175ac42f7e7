import { edit } from '../../../lib/schema/edit-cost';
import { under } from '../../../lib/schema/problems';
import { defineWorkload } from '../workload';
import { userProblems, usersSchema } from './settings';

export const access = defineWorkload({
  key: 'access',
  description:
    'Each entry gives [a person or a pipeline](access.md) a role, under their name. Removing it ends their logins.',
  schema: edit('live', usersSchema.optional()),
  validate: (section) => under('access', userProblems(section)),
  artifacts: () => [],
});
