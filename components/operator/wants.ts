import type { Wants } from '../mirrors/wants';
import { readSettings } from '../settings/read';
import { containersOf } from './objects';
import { planOperator } from './plan';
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
