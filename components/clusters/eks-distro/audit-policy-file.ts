// Reads an audit policy of the operator's own. It refuses what the API server would, and unknown keys too: the API
// server ignores those, so that a misspelt `resources` makes its rule match every request.
import { statSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { DNS_NAME, matching, parsed } from '../../../lib/schema/fields';
import { isMapping } from '../../../lib/schema/normalize';
import { type Problem, refuse, SettingsError } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import { applyRule, readSettings, type Rule } from '../../../lib/schema/read';
import { readText } from '../shared/cluster-files';

const MAX_KIB = 128;
const FIRST_MINOR_WITH_ANY_GROUP = 36;

const names = z.array(z.string()).optional();
const omitStages = z.array(z.enum(['RequestReceived', 'ResponseStarted', 'ResponseComplete', 'Panic'])).optional();
const omitManagedFields = z.boolean().optional();
const group = parsed(
  (text) => (text === '*' || DNS_NAME.test(text) ? text : undefined),
  'an API group without its version, such as apps, or "" for the core group',
);

const ruleSchema = z.object({
  level: z.enum(['None', 'Metadata', 'Request', 'RequestResponse']),
  users: names,
  userGroups: names,
  verbs: names,
  resources: z.array(z.object({ group: group.optional(), resources: names, resourceNames: names })).optional(),
  namespaces: names,
  nonResourceURLs: z
    .array(matching(/^(\/[^*]*\*?|\*)$/, 'a path that starts with /, with * only at its end'))
    .optional(),
  omitStages,
  omitManagedFields,
});

const policySchema = z.object({
  apiVersion: z.enum(['audit.k8s.io/v1']),
  kind: z.enum(['Policy']),
  metadata: z.record(z.string(), z.unknown()).optional(),
  rules: z.array(ruleSchema).min(1, 'is empty; add a rule'),
  omitStages,
  omitManagedFields,
});

export type Policy = z.output<typeof policySchema>;

function readDocument(file: string): unknown {
  const fail = (message: string): void => refuse(file, [{ path: 'the file', message }]);
  if (statSync(projectPath(file)).size > MAX_KIB * 1024) fail(`is over the limit of ${MAX_KIB} KiB; use fewer rules`);
  const documents = parseAllDocuments(readText(file), { merge: true }).flatMap((document) => {
    try {
      if (document.errors[0]) throw document.errors[0];
      return [document.toJS() as unknown];
    } catch (error) {
      fail(`is not valid YAML: ${(error as Error).message.replace(/:?\n[^]*/, '')}`);
      return [];
    }
  });
  const [policy, ...others] = documents.filter((document) => document !== null);
  if (!isMapping(policy) || others.length > 0) fail('must hold exactly one document, of the kind Policy');
  return policy;
}

/** Returns the policy without what the API server has no use for, so that comments and layout make no difference. */
export function readPolicy(file: string, rules: readonly Rule<Policy>[] = []): Policy {
  const { metadata, ...policy } = readSettings(file, policySchema, readDocument(file), rules);
  return policy;
}

function* ruleProblems(rule: Policy['rules'][number], path: string, minor: number): Iterable<Problem> {
  if (rule.nonResourceURLs?.length && (rule.resources?.length || rule.namespaces?.length)) {
    yield { path, message: "can't have nonResourceURLs beside resources or namespaces; split it into two rules" };
  }
  for (const [i, entry] of (rule.resources ?? []).entries()) {
    if (entry.resourceNames?.length && !entry.resources?.length) {
      yield { path: `${path}.resources[${i}]`, message: 'has resourceNames but no resources; add the resources' };
    }
    if (entry.group === '*' && minor < FIRST_MINOR_WITH_ANY_GROUP) {
      const message = `is "*", which needs Kubernetes 1.${FIRST_MINOR_WITH_ANY_GROUP}; list the groups`;
      yield { path: `${path}.resources[${i}].group`, message };
    }
  }
}

/** Says what is wrong with the policy, and where in the file. */
export function policyProblems(file: string, minor: number): string[] {
  const eachRule: Rule<Policy> = ({ rules }) =>
    [...rules.keys()].flatMap((i) =>
      applyRule(() => ruleProblems(rules[i] as Policy['rules'][number], `rules[${i}]`, minor), undefined),
    );
  try {
    readPolicy(file, [eachRule]);
    return [];
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    return error.problems.map(({ path, message }) => `${path} ${message}`);
  }
}
