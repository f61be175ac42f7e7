import type { z } from 'zod';
import { manifestOf, objectsOf } from '../components/workloads/operator/contents';
import { groupOf, kindsOf, typeOf } from '../components/workloads/operator/objects';
import { operatorRules, repeats } from '../components/workloads/operator/rules';
import type { operatorSchema } from '../components/workloads/operator/settings';
import { type Problem, under } from '../lib/schema/problems';
import { applyRule, type Rule } from '../lib/schema/read';
import type { WorkloadStack } from './schema';
import { typedValue } from './typed';

type Operators = WorkloadStack['operators'];

export interface OperatorEntry {
  readonly name: string;
  readonly settings: z.input<typeof operatorSchema> & { readonly providedGroups: string[] };
  /** The entries whose kinds it uses. */
  readonly after: readonly string[];
  readonly hasLogin: boolean;
}

export const operatorsRules: Rule<WorkloadStack>[] = [eachOperator, passwords, sharedObjects, circles];

/** Each comes after those that it needs. */
export function operatorEntries(typed: unknown, operators: Operators): OperatorEntry[] {
  return inOrder(operators).map(([name, needs]) => ({
    name,
    settings: { ...(typedValue(typed, name) as OperatorEntry['settings']), providedGroups: [...needs.values()].flat() },
    after: [...needs.keys()],
    hasLogin: operators[name]?.login !== undefined,
  }));
}

/** The API groups that an entry uses, by the entry that defines them. */
type Needs = Map<string, string[]>;

function needsOf(name: string, operators: Operators): Needs {
  const objects = operators[name] ? objectsOf(operators[name]) : [];
  const needs = Object.entries(operators).map(([other, settings]): [string, string[]] => {
    const types = kindsOf(manifestOf(settings).objects).map(({ type }) => type);
    return [other, [...new Set(objects.filter((object) => types.includes(typeOf(object))).map(groupOf))]];
  });
  return new Map(needs.filter(([other, groups]) => other !== name && groups.length > 0));
}

/** Leaves out the entries that wait for each other. */
function inOrder(operators: Operators): [string, Needs][] {
  const all = Object.keys(operators).map((name): [string, Needs] => [name, needsOf(name, operators)]);
  const placed = new Map<string, Needs>();
  for (let round = 0; round < all.length; round++) {
    for (const [name, needs] of all) if ([...needs.keys()].every((other) => placed.has(other))) placed.set(name, needs);
  }
  return [...placed];
}

function* eachOperator({ operators }: WorkloadStack): Iterable<Problem> {
  for (const name of Object.keys(operators)) {
    for (const rule of operatorRules) {
      const ofEntry = (all: Operators): Iterable<Problem> => (all[name] ? rule(all[name]) : []);
      yield* under(`operators.${name}`, applyRule(ofEntry, operators));
    }
  }
}

function* passwords({ operators, operatorPasswords }: WorkloadStack): Iterable<Problem> {
  for (const [name, { login }] of Object.entries(operators)) {
    if (login && !operatorPasswords) {
      const message = `has no password; set the secret operatorPasswords to {"${name}": "…"}`;
      yield { path: `operators.${name}.login`, message };
    }
  }
}

function sharedObjects({ operators }: WorkloadStack): Iterable<Problem> {
  const parts = Object.entries(operators).map(([name, settings]) => ({
    path: `operators.${name}`,
    objects: objectsOf(settings).filter((object) => typeOf(object) !== 'Namespace'),
  }));
  return repeats(parts, false);
}

function* circles({ operators }: WorkloadStack): Iterable<Problem> {
  const placed = new Map(inOrder(operators));
  const stuck = Object.keys(operators).filter((name) => !placed.has(name));
  if (stuck.length > 0) {
    const remedy = 'move the objects that close the circle to an entry of their own';
    yield { path: 'operators', message: `${stuck.join(', ')} wait for each other's CRDs; ${remedy}` };
  }
}
