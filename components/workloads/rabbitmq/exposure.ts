import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { Problem } from '../../../lib/schema/problems';
import { hasInnerManagement, isExposed, isManagementPort, type RabbitMqSettings, tlsOf } from './settings';

export const TLS_CHOICE =
  'outside the cluster, TLS is the default. Set tls to false to go on without it, to { allowPlain: true } while ' +
  'clients move to the port amqps, or to true once they have';

interface SavedService {
  readonly spec?: { readonly type?: string; readonly ports?: readonly { readonly name: string }[] };
}

/** A default never closes a port that clients may be using. The operator has to choose. */
export function* openChoices(settings: RabbitMqSettings, saved: SavedStack, name: string): Iterable<Problem> {
  const { type = 'ClusterIP', ports = [] } = saved.outputsOf<SavedService>('Service', name)?.spec ?? {};
  const hadPort = (wanted: string): boolean => ports.some((port) => port.name === wanted);
  if (settings.tls === undefined && tlsOf(settings) && hadPort('amqp')) {
    yield { path: 'tls', message: `is not set, and the brokers' clients have no TLS so far; ${TLS_CHOICE}` };
  }
  if (settings.tls === undefined && !isExposed(settings) && type !== 'ClusterIP' && hadPort('amqps')) {
    yield { path: 'tls', message: "is not set, and the brokers' clients use TLS so far; set it to true, or to false" };
  }
  if (
    settings.service.management === undefined &&
    hasInnerManagement(settings) &&
    ports.some((port) => isManagementPort(port.name))
  ) {
    const message =
      `is not set, and the Service has the management port so far. Set it to false to move that port to the inner ` +
      `Service ${settings.name}-management, or to true to publish it outside the cluster`;
    yield { path: 'service.management', message };
  }
}
