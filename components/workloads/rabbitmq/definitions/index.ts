import { isOwnPolicy, keepMessagesPolicies } from './delivery-limit';
import { type Document, readDocument } from './document';
import { readDefinitionsFile } from './file';
import { checkLinks } from './links';
import { matcher, type Policy } from './matching';
import { prepareGlobalParameters, prepareParameters } from './parameters';
import { matchPatterns, type PatternMatches } from './pattern-matches';
import { collectPolicies, convertPolicies } from './policies';
import { isEphemeral, prepareQueues } from './queues';
import { type Converted, render } from './render';
import { label, Report } from './report';
import { prepareBindings, prepareExchanges } from './routing';
import type { Definitions, DefinitionsContext, PreparedDefinitions } from './types';
import { prepareAccess } from './users';
import { prepareVhosts } from './vhosts';

export type { Definitions, DefinitionsContext, PreparedDefinitions };

// A Kubernetes Secret holds 1 MiB, and the definitions share it with other files.
const MAX_RENDERED_KIB = 900;
// No queue or policy takes less in the rendered text.
const MIN_ENTRY_BYTES = 64;

/**
 * Validates definitions and converts them for import at boot. A string is the path of a file. Bad input is returned in
 * `problems`, not thrown.
 */
export function prepareDefinitions(
  source: string | Definitions | Record<string, unknown> | undefined,
  context: DefinitionsContext,
): PreparedDefinitions {
  const report = new Report();
  const input = typeof source === 'string' ? readDefinitionsFile(source, report) : (source ?? undefined);
  const document = readDocument(input === undefined ? {} : input, report);
  const given = collectPolicies(document, report).filter((policy) => !isOwnPolicy(policy));
  const lasting = document.queues.filter((queue) => !isEphemeral(queue));
  // Definitions that can't fit are not matched against their policies, which is the one step that can take long.
  const canFit = (lasting.length + given.length) * MIN_ENTRY_BYTES <= MAX_RENDERED_KIB * 1024;
  const patternsOf = matchPatterns(canFit ? given : [], lasting, report);
  const converted = convert(document, given, patternsOf, context, report);
  const adminLogins = checkLinks(converted.parameters, converted.access, converted.vhosts, context, report);

  const { vhosts, queues, policies } = converted;
  const own = keepMessagesPolicies(vhosts, queues, policies, matcher(policies, patternsOf));
  const kib = Math.ceil(Buffer.byteLength(render(converted, '', '')) / 1024);
  if (kib > MAX_RENDERED_KIB) {
    const reason = `come to ${kib} KiB, and ${MAX_RENDERED_KIB} KiB fit in a Kubernetes Secret`;
    report.refuse('definitions', `${reason}; import the rest with rabbitmqctl, or let clients declare it`);
  }

  const classic = converted.queues.filter(({ type }) => type === 'classic' && context.replicas > 1);
  return {
    problems: report.problems,
    changes: report.changes,
    unreplicated: classic.map((queue) => `queue ${label(queue)} stays on one broker: ${queue.whyClassic}`),
    queues: converted.queues.map(({ vhost, name, type }) => ({ vhost, name, type })),
    vhosts: converted.vhosts.map(({ name }) => name),
    adminLogins,
    render: (password, seed, withOwnPolicies = true, appPasswords = {}) =>
      render(
        { ...converted, policies: [...converted.policies, ...(withOwnPolicies ? own : [])] },
        password,
        seed,
        appPasswords,
      ),
  };
}

function convert(
  document: Document,
  policies: readonly Policy[],
  patternsOf: PatternMatches,
  context: DefinitionsContext,
  report: Report,
): Converted {
  const access = prepareAccess(document, context, report);
  const vhosts = prepareVhosts(document, context, report);
  const queues = prepareQueues(document, matcher(policies, patternsOf), context, report);
  return {
    admin: context.username,
    apps: context.apps ?? [],
    access,
    vhosts,
    queues,
    policies: convertPolicies(policies, queues, patternsOf, context, report),
    parameters: prepareParameters(document, queues, context, report),
    globalParameters: prepareGlobalParameters(document, report),
    exchanges: prepareExchanges(document, context, report),
    bindings: prepareBindings(document, context, report),
  };
}
