import type { EngineEvent } from '@pulumi/pulumi/automation';
import type { Outcome, Plan } from './types';

export type * from './types';

export interface PlanSource {
  readonly stack: string;
  readonly events: readonly EngineEvent[];
  readonly failure?: string;
}

export function makePlan({ stack, events, failure }: PlanSource): Plan {
  const changes = events.some(({ resourcePreEvent: step }) => step && !/^(same|read|refresh)$/.test(step.metadata.op));
  const outcome = failure === undefined ? (changes ? 'change' : 'unchanged') : 'error';
  const empty = { stages: [], quorum: [], dataLoss: [], hosts: [], other: [], drift: [], warnings: [], resources: [] };
  return { stack, outcome, errors: failure === undefined ? [] : [failure], ...empty };
}

export const renderText = (plan: Plan): string => [`${plan.stack}: ${plan.outcome}`, ...plan.errors, ''].join('\n');
export const renderMarkdown = renderText;

const EXIT_CODES: Record<Outcome, number> = { unchanged: 0, error: 1, change: 2, destructive: 3 };

export const exitCodeOf = (plan: Plan): number => EXIT_CODES[plan.outcome];
