import { headline, resourceTally, type Section, sectionsOf } from './outline';
import type { Plan } from './types';

function sectionText({ title, numbered, items }: Section): string {
  const lines = items.flatMap(([line, ...beneath], i) => [
    `  ${numbered ? `${i + 1}. ` : ''}${line}`,
    ...beneath.map((inner) => `       ${inner}`),
  ]);
  return [title, ...lines].join('\n');
}

/** The summary alone: a terminal can't fold the diff. */
export function renderText(plan: Plan): string {
  const tally = plan.outcome !== 'error' && plan.resources.length > 0 ? [resourceTally(plan)] : [];
  const blocks = [
    `Plan for ${plan.stack}: ${headline(plan)}`,
    ...plan.errors.map((error) => error.replace(/^(?=.)/gm, '  ')),
    ...sectionsOf(plan).map(sectionText),
    ...tally,
  ];
  return `${blocks.join('\n\n')}\n`;
}
