import { gte, major, minor } from 'semver';
import type { Problem } from '../../../lib/schema/problems';
import { nearKey } from '../../../lib/schema/unknown-key';
import type { RabbitMqSettings } from './settings';
import { DEFAULT_VERSION } from './version';

/** The plugins of the official image, by the release that first had them. */
const OFFICIAL = {
  '4.1.0': `amqp1_0 auth_backend_cache auth_backend_http auth_backend_ldap auth_backend_oauth2 auth_mechanism_ssl
    consistent_hash_exchange event_exchange federation federation_management federation_prometheus jms_topic_exchange
    management management_agent mqtt peer_discovery_aws peer_discovery_common peer_discovery_consul peer_discovery_etcd
    peer_discovery_k8s prometheus random_exchange recent_history_exchange sharding shovel shovel_management
    shovel_prometheus stomp stream stream_management top tracing trust_store web_dispatch web_mqtt
    web_mqtt_examples web_stomp web_stomp_examples`,
  '4.1.1': 'auth_backend_internal_loopback',
  '4.2.0': 'exchange_federation federation_common queue_federation',
};

export const FIRST_RELEASE = new Map<string, string>(
  Object.entries(OFFICIAL).flatMap(([release, names]) =>
    names.split(/\s+/).map((name) => [`rabbitmq_${name}`, release] as const),
  ),
);

export const OWN_IMAGE_REMEDY = 'build an image that has it, and set image to its repository';

export const isOfficialImage = (image: string): boolean => /^(docker\.io\/)?(library\/)?rabbitmq$/.test(image);

const shortName = (plugin: string): string => plugin.replace(/^rabbitmq_/, '');

/** Finds the plugins that the official image lacks. A broker starts without them, unless its definitions need one. */
export function* missingPlugins({ plugins }: RabbitMqSettings, version: string): Iterable<Problem> {
  const official = [...FIRST_RELEASE.keys()].map(shortName);
  const mayHaveNewOnes = !gte(DEFAULT_VERSION, `${major(version)}.${minor(version)}.0`);
  for (const [i, plugin] of plugins.entries()) {
    const since = FIRST_RELEASE.get(plugin);
    if (since && gte(version, since)) continue;
    const typed = shortName(plugin);
    const near = nearKey(typed, official) ?? official.find((name) => name.includes(typed));
    if (!since && !near && mayHaveNewOnes) continue;
    const remedy = since
      ? `raise version to ${since} or later, or remove it`
      : near
        ? `did you mean rabbitmq_${near}? If not, ${OWN_IMAGE_REMEDY}`
        : `remove it, or ${OWN_IMAGE_REMEDY}`;
    const message = `is "${plugin}", which the official image of RabbitMQ ${version} lacks; ${remedy}`;
    yield { path: `plugins[${i}]`, message };
  }
}
