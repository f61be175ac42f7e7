import { join } from 'node:path';
import type { Recipe } from '../../cache/recipe';
import { debian } from '../../guest/recipes';

export const DEFAULT_RABBITMQ = '4.2.5';
export const RABBITMQ_VERSIONS: readonly string[] = ['4.1.3', DEFAULT_RABBITMQ];
const ERLANG_VERSION = '27.3.4';

export const rabbitMqSystem: Recipe = {
  name: 'rabbitmq-system',
  title: 'Erlang, for the RabbitMQ images',
  script: join(__dirname, 'build-system.sh'),
  args: [debian, { source: join(__dirname, 'files') }, ERLANG_VERSION],
};

export const rabbitMqServer = (version: string): Recipe => ({
  name: `rabbitmq-${version}`,
  title: `RabbitMQ ${version}`,
  script: join(__dirname, 'build-server.sh'),
  args: [version],
});
