import type { Wants } from '../../../lib/contracts/artifacts';
import { readSettings } from '../../../lib/schema/read';
import { planOperator } from './deployment';
import { containersOf } from './objects';
import { operatorSchema, providedGroups } from './settings';

export function operatorWants(name: string, typed: object): Wants {
  const settings = readSettings(`operators.${name}`, operatorSchema.extend({ providedGroups }), typed);
  const { workloads, resources } = planOperator(settings, '');
  const objects = [...workloads, ...resources.map(({ object }) => object)];
  return {
    images: objects.flatMap(containersOf).map(({ image }) => image),
    notes: [`The images that the operator ${name} starts by itself are not listed.`],
  };
}
