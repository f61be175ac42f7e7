import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { savedOutputsByUrn } from '../core/outputs';
import { contentName, currentVersion, type NamedByContent } from '../kubernetes/content-name';
import { pluginsOf, rabbitMqConf } from './conf';
import { rollGate } from './gate';
import { metadata } from './objects';
import type { RabbitMqSettings } from './settings';

type Texts = Record<string, string>;

/** The content of a ConfigMap or a Secret, and the name that goes with it. */
interface NamedFiles {
  readonly name: pulumi.Output<string>;
  readonly content: pulumi.Output<Texts>;
}

export interface Files {
  readonly configMap: NamedFiles;
  readonly secret: NamedFiles;
}

/** New content gets a new name, so that a broker that restarts before its turn still finds its old files. */
export function planFiles(
  resourceName: string,
  settings: RabbitMqSettings,
  secretFiles: Record<string, pulumi.Input<string>>,
): Files {
  const place = { resourceName, namespace: settings.namespace, prefix: settings.name };
  const named = (object: NamedByContent, content: pulumi.Output<Texts>): NamedFiles => ({
    name: pulumi.unsecret(content.apply((files) => contentName(object, files))),
    content,
  });
  const configMap = { ...place, kind: 'ConfigMap' } as const;
  return {
    configMap: named(configMap, pulumi.output(configFiles(configMap, settings))),
    secret: named({ ...place, kind: 'Secret' }, pulumi.secret(secretFiles)),
  };
}

/**
 * A new version of this package must not restart the brokers. So they keep the `broker.sh` that they have until their
 * configuration, their plugins or their version changes, and older scripts must go on working with today's pod.
 */
async function configFiles(configMap: NamedByContent, settings: RabbitMqSettings): Promise<Texts> {
  const files = { 'rabbitmq.conf': rabbitMqConf(settings), enabled_plugins: `[${pluginsOf(settings).join(',')}].\n` };
  const current = (await currentVersion(configMap))?.data ?? {};
  const isUnchanged = Object.entries(files).every(([file, text]) => current[file] === text);
  const script = isUnchanged && !(await isUpgrade(configMap.resourceName, settings)) ? current['broker.sh'] : undefined;
  return { ...files, 'broker.sh': script ?? readFileSync(join(__dirname, 'scripts/broker.sh'), 'utf8') };
}

async function isUpgrade(resourceName: string, { version }: RabbitMqSettings): Promise<boolean> {
  const saved = [...(await savedOutputsByUrn<{ version?: string }>())];
  const gates = saved.filter(([urn]) => urn.endsWith(`:${rollGate.kind}::${resourceName}`));
  return gates.some(([, gate]) => gate.version !== version);
}

export function declareFiles(
  name: string,
  settings: RabbitMqSettings,
  { configMap, secret }: Files,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource[] {
  const common = (files: NamedFiles): k8s.core.v1.ConfigMapArgs & k8s.core.v1.SecretArgs => ({
    metadata: metadata(settings, { name: files.name }),
    immutable: true,
  });
  return [
    new k8s.core.v1.ConfigMap(name, { ...common(configMap), data: configMap.content }, options),
    new k8s.core.v1.Secret(name, { ...common(secret), stringData: secret.content }, options),
  ];
}
