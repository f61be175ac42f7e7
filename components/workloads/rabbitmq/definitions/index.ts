import { isOwnPolicy, keepMessagesPolicies } from './delivery-limit';
import { readDocument } from './document';
import { readDefinitionsFile } from './file';
import { matcher, withoutSlowPatterns } from './matching';
import { prepareGlobalParameters, prepareParameters } from './parameters';
import { collectPolicies, convertPolicies } from './policies';
import { prepareQueues } from './queues';
import { type Converted, render, renderOperatorPolicies } from './render';
import { label, Report } from './report';
import { prepareBindings, prepareExchanges } from './routing';
import type { Definitions, DefinitionsContext, PreparedDefinitions } from './types';
import { prepareAccess } from './users';
import { prepareVhosts } from './vhosts';

export type { Definitions, DefinitionsContext, PreparedDefinitions };

// A Kubernetes Secret holds 1 MiB, and the definitions share it with other files.
const MAX_RENDERED_KIB = 900;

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
  const converted = convert(input === undefined ? {} : input, context, report);

  const own = keepMessagesPolicies(converted.vhosts, converted.queues, converted.policies);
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
    ownPolicies: renderOperatorPolicies(own),
    render: (password, seed, withOwnPolicies = true) =>
      render({ ...converted, policies: [...converted.policies, ...(withOwnPolicies ? own : [])] }, password, seed),
  };
}

function convert(input: unknown, context: DefinitionsContext, report: Report): Converted {
  const document = readDocument(input, report);
  const access = prepareAccess(document, context, report);
  const vhosts = prepareVhosts(document, context, report);
  const given = collectPolicies(document, report).filter((policy) => !isOwnPolicy(policy));
  const policies = withoutSlowPatterns(given, document.queues, report);
  const queues = prepareQueues(document, matcher(policies), context, report);
  return {
    admin: context.username,
    access,
    vhosts,
    queues,
    policies: convertPolicies(policies, queues, context, report),
    parameters: prepareParameters(document, queues, context, report),
    globalParameters: prepareGlobalParameters(document, report),
    exchanges: prepareExchanges(document, context, report),
    bindings: prepareBindings(document, context, report),
  };
}
