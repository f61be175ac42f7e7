// The stack file's schema and checks, and the commands `artifacts`, `doctor` and `status`, all follow this list.
import { access } from './access/section';
import { addons } from './addons/section';
import { charts } from './chart/section';
import { operators } from './operator/section';
import { rabbitmq } from './rabbitmq/section';
import { rancher } from './rancher/section';
import { storage } from './storage/section';
import type { Workload } from './workload';

const LIST = [storage, rancher, addons, rabbitmq, operators, charts, access];

type Listed = (typeof LIST)[number];
export type WorkloadKey = Listed['key'];

export const WORKLOADS: readonly Workload<WorkloadKey>[] = LIST;

/** Each workload's schema, by its key. */
export const WORKLOAD_SCHEMAS = Object.fromEntries(
  WORKLOADS.map(({ key, schema, description }) => [key, schema.describe(description)]),
) as { [One in Listed as One['key']]: One['schema'] };

/** A parsed stack, as far as the workloads are concerned. */
export type WorkloadSections = { readonly [Key in WorkloadKey]?: object };
