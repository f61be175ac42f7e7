import type { Report } from './report';
import type { DefinitionsContext } from './types';

/** Plugins that are enabled with others, which depend on them. */
const ENABLED_WITH = new Map([
  ['rabbitmq_shovel', /^rabbitmq_shovel_/],
  ['rabbitmq_federation', /^rabbitmq_(federation_|(exchange|queue)_federation$)/],
]);

export function requirePlugin(plugin: string, path: string, { plugins }: DefinitionsContext, report: Report): void {
  if (plugins.some((enabled) => enabled === plugin || ENABLED_WITH.get(plugin)?.test(enabled))) return;
  report.refuse(path, `needs the plugin ${plugin}; add it to plugins, or remove this`);
}
