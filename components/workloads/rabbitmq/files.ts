import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import { contentName, currentVersion, type NamedByContent } from '../../../lib/kubernetes/content-name';
import { savedStack } from '../../../lib/pulumi/outputs';
import { refuse } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import { confText, pluginsOf, rabbitMqConf, scriptText } from './conf';
import type { Credentials } from './credentials';
import type { PreparedDefinitions } from './definitions';
import { metadata } from './objects';
import { rollGate } from './roll-gate';
import { configProblems } from './rules';
import { rabbitMqSchema, type RabbitMqSettings } from './settings';

type FileContents = Record<string, string>;

/** The content of a ConfigMap or a Secret, and the name that goes with it. */
interface NamedFiles {
  readonly name: pulumi.Output<string>;
  readonly content: pulumi.Output<FileContents>;
}

export interface Files {
  readonly configMap: NamedFiles;
  readonly secret: NamedFiles;
  /** True if the brokers still have a `broker.sh` that doesn't set the disk limit. */
  readonly lacksDiskLimit: Promise<boolean>;
}

export interface FileSources {
  readonly settings: RabbitMqSettings;
  readonly version: Promise<string>;
  readonly definitions: Promise<PreparedDefinitions>;
  readonly credentials: Credentials;
  readonly secretConfig: Readonly<Record<string, pulumi.Input<string>>>;
}

/**
 * New content gets a new name, so that a broker that restarts before the rollout reaches it still finds its old files.
 */
export function renderFiles(resourceName: string, sources: FileSources): Files {
  const { settings, secretConfig } = sources;
  const common = { resourceName, namespace: settings.namespace, prefix: settings.name };
  const named = (object: NamedByContent, content: pulumi.Output<FileContents>): NamedFiles => ({
    name: pulumi.unsecret(content.apply((files) => contentName(object, files))),
    content,
  });
  const [configMap, secret] = [{ ...common, kind: 'ConfigMap' } as const, { ...common, kind: 'Secret' } as const];
  const setsDiskLimit = !Object.keys({ ...settings.config, ...secretConfig }).some((key) =>
    key.startsWith('disk_free_limit.'),
  );
  const config = configFiles(configMap, sources, setsDiskLimit);
  return {
    configMap: named(configMap, pulumi.output(config)),
    secret: named(secret, secretFiles(secret, sources)),
    lacksDiskLimit: config.then((files) => setsDiskLimit && !files['disk-limit.sh']),
  };
}

/**
 * A new version of this package must not restart the brokers. They therefore keep their scripts until their
 * configuration, plugins or version changes, and older scripts must keep working with the current pod template.
 */
async function configFiles(
  configMap: NamedByContent,
  sources: FileSources,
  setsDiskLimit: boolean,
): Promise<FileContents> {
  const { settings, secretConfig } = sources;
  const secretKeys = Object.keys(secretConfig).map((key) => `# ${key.replace(/\s/g, '')} is in the Secret.\n`);
  const files = {
    'rabbitmq.conf': rabbitMqConf(settings) + secretKeys.join(''),
    enabled_plugins: `[${pluginsOf(settings).join(',')}].\n`,
  };
  const current = (await currentVersion(configMap))?.data ?? {};
  const gate = (await savedStack()).outputsOf<{ version: string }>(rollGate.kind, configMap.resourceName);
  const isUpgrade = gate !== undefined && gate.version !== (await sources.version);
  if (!isUpgrade && Object.entries(files).every(([file, text]) => current[file] === text)) return current;
  const scripts = ['broker.sh', ...(setsDiskLimit ? ['disk-limit.sh'] : [])];
  return { ...files, ...Object.fromEntries(scripts.map((file) => [file, scriptText(file)])) };
}

function secretFiles(
  secret: NamedByContent,
  { credentials, definitions, secretConfig }: FileSources,
): pulumi.Output<FileContents> {
  const { password, salt, cookie, tlsFiles } = credentials;
  const others = pulumi.output<Record<string, pulumi.Input<string>>>({ ...tlsFiles, cookie });
  const files = pulumi
    .all([others, password, salt, pulumi.output(secretConfig)])
    .apply(async ([given, text, seed, lines]) => {
      const subject = `The secretConfig of RabbitMqHa "${secret.resourceName}"`;
      const { config } = readSettings(subject, rabbitMqSchema.pick({ config: true }), { config: lines }, [
        configProblems,
      ]);
      const { render, adminLogins } = await definitions;
      const wrongLogins = adminLogins.filter((login) => login.password !== text).map(({ problem }) => problem);
      refuse(`RabbitMqHa "${secret.resourceName}"`, wrongLogins);
      const withDefinitions = (withOwnPolicies: boolean): FileContents => ({
        ...given,
        ...(Object.keys(config).length > 0 && { 'secret.conf': confText(config) }),
        'definitions.json': render(text, seed, withOwnPolicies),
      });
      // The component's own policies must not cause a restart, because `brokersReady` imports them into running
      // brokers.
      const current = (await currentVersion(secret))?.name;
      const plain = withDefinitions(false);
      return current?.startsWith(`${secret.prefix}-${digest(plain)}`) ? plain : withDefinitions(true);
    });
  return pulumi.secret(files);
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
