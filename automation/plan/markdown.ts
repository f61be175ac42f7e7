import { headline, resourceTally, type Section, sectionsOf } from './outline';
import type { Operation, Outcome, Plan } from './types';

// GitHub takes 65,536 characters. The rest is for whoever posts it.
const LIMIT = 64_000;
const MAX_LINE = 1000;
const MAX_ERRORS = 20_000;

const ICONS: Record<Outcome, string> = { unchanged: '✅', change: '🔧', destructive: '⚠️', error: '❌' };
const SIGNS: Record<Operation, string> = { create: '+', update: '!', replace: '!', delete: '-' };

const clip = (line: string): string => (line.length > MAX_LINE ? `${line.slice(0, MAX_LINE)}…` : line);

/** GitHub finds mentions, issue numbers and emoji after it has undone escapes, so a zero-width space breaks those. */
const inert = (text: string): string =>
  clip(text)
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>|&~$#]|^[-+=]|(?<=^\d+)[.)]/g, '\\$&')
    .replace(/(@|#|:|\bwww|\bGH-)(?=\S)/gi, '$1\u200b');

/** A code block of as many whole lines as fit. */
function fenced(lines: readonly string[], room: number, language = ''): string {
  const shown: string[] = [];
  let fence = '```';
  let size = 100;
  for (const line of lines.flatMap((text) => text.split(/\r\n?|\n/)).map(clip)) {
    while (line.includes(fence)) fence += '`';
    size += line.length + 1;
    if (size + 2 * fence.length > room)
      return `${fence}${language}\n${shown.join('\n')}\n… the rest doesn't fit\n${fence}`;
    shown.push(line);
  }
  return `${fence}${language}\n${shown.join('\n')}\n${fence}`;
}

function firstOf<T>(items: readonly T[], most: number, render: (item: T, i: number) => string, more: string): string {
  const rest = items.length > most ? [`${more} and ${items.length - most} more`] : [];
  return [...items.slice(0, most).map(render), ...rest].join('\n');
}

function sectionText({ title, numbered, items }: Section, most: number): string {
  const list = firstOf(
    items,
    numbered ? Math.max(most, 5) : most,
    ([line, ...beneath], i) => {
      const inner = firstOf(beneath, most, (text) => `    - ${inert(text)}`, '    - …');
      return `${numbered ? `${i + 1}.` : '-'} ${inert(line)}${inner && `\n${inner}`}`;
    },
    '- …',
  );
  return `**${title}**\n\n${list}`;
}

/** Halves its lists until it fits. */
function summary(plan: Plan, most = 512): string {
  const text = [
    `### ${ICONS[plan.outcome]} ${inert(`Plan for ${plan.stack}: ${headline(plan)}`)}`,
    ...(plan.errors.length > 0 ? [fenced(plan.errors, MAX_ERRORS)] : []),
    ...sectionsOf(plan).map((section) => sectionText(section, most)),
  ].join('\n\n');
  return text.length > LIMIT && most > 1 ? summary(plan, most / 2) : text;
}

/** A pull request's comment. The diff gets whatever room the summary leaves. */
export function renderMarkdown(plan: Plan): string {
  const top = summary(plan);
  const room = LIMIT - top.length - 200;
  if (plan.resources.length === 0 || room < 3 * MAX_LINE) return `${top}\n`;
  const lines = plan.resources.flatMap(({ operation, type, name, properties }) => [
    `${SIGNS[operation]} ${operation} ${type} ${name}`,
    ...properties.map((property) => `    ${property}`),
  ]);
  const title = `${resourceTally(plan)}${plan.outcome === 'error' ? ', until the error' : ''}`;
  return `${top}\n\n<details><summary>${title}</summary>\n\n${fenced(lines, room - 2 * MAX_LINE, 'diff')}\n\n</details>\n`;
}
