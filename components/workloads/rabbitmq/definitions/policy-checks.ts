import type { Policy } from './matching';
import { requirePlugin } from './plugins';
import type { Report } from './report';
import type { DefinitionsContext } from './types';
import { isAtLeast43, SETTINGS_SINCE_43 } from './vocabulary';

// With those that the conversion removes.
const OPERATOR_KEY =
  /^(expires|message-ttl|max-length.*|max-in-memory-.*|delivery-limit|overflow|target-group-size|delayed-retry-.*|ha-.*|queue-(version|mode|master-locator))$/;

/** Refuses the keys, and combinations of them, that these brokers would. */
export function checkPolicy(policy: Policy, context: DefinitionsContext, report: Report): void {
  const { definition } = policy;
  const path = `${policy.path}.definition`;
  const has = (key: string): boolean => key in definition;

  for (const key of Object.keys(definition)) {
    const at = `${path}.${key}`;
    if (policy.isOperator && !OPERATOR_KEY.test(key)) {
      report.refuse(at, 'is not allowed in an operator policy; move it to a policy');
    } else if (key in SETTINGS_SINCE_43 && !isAtLeast43(context)) {
      report.refuse(at, `needs RabbitMQ 4.3, not ${context.version}; raise the version or remove it`);
    } else if (key.startsWith('federation-')) requirePlugin('rabbitmq_federation', at, context, report);
    else if (key === 'shards-per-node' || key === 'routing-key')
      requirePlugin('rabbitmq_sharding', at, context, report);
  }

  if (Object.keys(definition).filter((key) => key.startsWith('federation-')).length > 1) {
    report.refuse(path, 'has more than one federation-upstream key; keep one');
  }
  if (has('routing-key') && !has('shards-per-node')) report.refuse(path, 'has routing-key alone; add shards-per-node');
  if (has('delayed-retry-type') && definition['delayed-retry-type'] !== 'disabled' && !has('delayed-retry-min')) {
    report.refuse(path, 'has delayed-retry-type alone; add delayed-retry-min');
  }
  if (Number(definition['delayed-retry-max']) < Number(definition['delayed-retry-min'])) {
    report.refuse(`${path}.delayed-retry-max`, 'is below delayed-retry-min; raise it');
  }
}
