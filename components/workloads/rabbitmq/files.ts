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
import type { Edit } from './edit';
import type { History } from './history';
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
  readonly secret: NamedFiles & {
    /** A digest of the files other than the definitions. */
    readonly others: pulumi.Output<string>;
    readonly immutable: pulumi.Output<boolean | undefined>;
  };
  /** True if the brokers still have a `broker.sh` that doesn't set the disk limit. */
  readonly lacksDiskLimit: Promise<boolean>;
}

export interface FileSources {
  readonly settings: RabbitMqSettings;
  readonly version: Promise<string>;
  readonly definitions: Promise<PreparedDefinitions>;
  readonly edit: Edit;
  readonly history: Promise<History>;
  readonly credentials: Credentials;
  readonly secretConfig: Readonly<Record<string, pulumi.Input<string>>>;
}

/**
 * New content gets a new name, so that a broker that restarts before the rollout reaches it still finds its old files.
 * Only new definitions keep the Secret's name, as they need no restart.
 */
export function renderFiles(resourceName: string, sources: FileSources): Files {
  const { settings, secretConfig } = sources;
  const common = { resourceName, namespace: settings.namespace, prefix: settings.name };
  const [configMap, secret] = [{ ...common, kind: 'ConfigMap' } as const, { ...common, kind: 'Secret' } as const];
  const setsDiskLimit = !Object.keys({ ...settings.config, ...secretConfig }).some((key) =>
    key.startsWith('disk_free_limit.'),
  );
  const isUpgrade = Promise.all([savedStack(), sources.version]).then(([saved, version]) => {
    const gate = saved.outputsOf<{ version: string }>(rollGate.kind, resourceName);
    return gate !== undefined && gate.version !== version;
  });
  const config = isUpgrade.then((known) => configFiles(configMap, sources, setsDiskLimit, known));
  const configName = config.then((files) => contentName(configMap, files));
  const isReconfigured = Promise.all([isUpgrade, configName, currentVersion(configMap)]).then(
    ([upgrades, name, current]) => upgrades || name !== current?.name,
  );
  return {
    configMap: { name: pulumi.output(configName), content: pulumi.output(config) },
    secret: secretFiles(secret, sources, isReconfigured),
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
  isUpgrade: boolean,
): Promise<FileContents> {
  const { settings, secretConfig } = sources;
  const secretKeys = Object.keys(secretConfig).map((key) => `# ${key.replace(/\s/g, '')} is in the Secret.\n`);
  const files = {
    'rabbitmq.conf': rabbitMqConf(settings) + secretKeys.join(''),
    enabled_plugins: `[${pluginsOf(settings).join(',')}].\n`,
  };
  const current = (await currentVersion(configMap))?.data ?? {};
  if (!isUpgrade && Object.entries(files).every(([file, text]) => current[file] === text)) return current;
  const scripts = ['broker.sh', ...(setsDiskLimit ? ['disk-limit.sh'] : [])];
  return { ...files, ...Object.fromEntries(scripts.map((file) => [file, scriptText(file)])) };
}

function secretFiles(object: NamedByContent, sources: FileSources, isReconfigured: Promise<boolean>): Files['secret'] {
  const { credentials, edit } = sources;
  const { password, salt, cookie, tlsFiles } = credentials;
  const given = pulumi.output<Record<string, pulumi.Input<string>>>({ ...tlsFiles, cookie });
  const secret = pulumi
    .all([given, password, salt, pulumi.output(sources.secretConfig), edit.definitions])
    .apply(async ([files, text, seed, lines, wanted]) => {
      const subject = `The secretConfig of RabbitMqHa "${object.resourceName}"`;
      const { config } = readSettings(subject, rabbitMqSchema.pick({ config: true }), { config: lines }, [
        configProblems,
      ]);
      const { render, adminLogins } = await sources.definitions;
      const wrongLogins = adminLogins.filter((login) => login.password !== text).map(({ problem }) => problem);
      refuse(`RabbitMqHa "${object.resourceName}"`, wrongLogins);
      const others = { ...files, ...(Object.keys(config).length > 0 && { 'secret.conf': confText(config) }) };

      const history = await sources.history;
      const saved = history.secret;
      // The component's own policies alone don't replace the Secret. They are applied to the running brokers.
      const isSame = saved?.definitions === wanted || saved?.definitions === render(text, seed, false);
      const kept = (await isReconfigured) ? undefined : keptName(history, digest(others), isSame);
      const isUntouched = isSame && kept === saved.name;
      const content: FileContents = { ...others, 'definitions.json': isUntouched ? saved.definitions : wanted };
      // The saved name counts as content, because a Secret's definitions may no longer be those that it was named for.
      const name = kept ?? (await contentName(object, saved ? [content, saved.name] : content));
      return { name, content, others: digest(others), immutable: (isUntouched && saved.isImmutable) || undefined };
    });
  return {
    name: pulumi.unsecret(secret.name),
    content: pulumi.secret(secret.content),
    others: pulumi.secret(secret.others),
    immutable: pulumi.unsecret(secret.apply(({ immutable }) => immutable)),
  };
}

/** Returns the Secret's present name, unless the brokers must restart to get its new content. */
function keptName(
  { ledger, secret, brokers }: History,
  others: string,
  hasSameDefinitions: boolean,
): string | undefined {
  // A kubelet keeps its copy of an immutable Secret while any pod on its node mounts it. Five brokers share nodes, so
  // a restarted one would still get the old definitions.
  if (!hasSameDefinitions && secret?.isImmutable && (brokers?.replicas ?? 0) > 3) return undefined;
  const present = ledger?.secret ?? secret;
  return present?.others === others ? present.name : undefined;
}

export function declareFiles(
  name: string,
  settings: RabbitMqSettings,
  { configMap, secret }: Files,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource[] {
  const named = (files: NamedFiles): object => ({ metadata: metadata(settings, { name: files.name }) });
  const immutable = secret.immutable as pulumi.Output<boolean>;
  return [
    new k8s.core.v1.ConfigMap(name, { ...named(configMap), immutable: true, data: configMap.content }, options),
    new k8s.core.v1.Secret(name, { ...named(secret), immutable, stringData: secret.content }, options),
  ];
}
