import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { digest } from '../core/digest';
import { type InputsOf, Step } from '../core/step';
import type { Transform } from '../core/transform';
import type { KubernetesCluster } from '../kubernetes/cluster';
import { sharedNamespace } from '../kubernetes/namespace';
import { reserveNames } from '../kubernetes/reserve';
import { taintsOf } from '../settings/kubernetes';
import { readSettings } from '../settings/read';
import type { Storage } from '../storage/storage';
import type { Place } from './brokers';
import { brokerClaim } from './claim';
import { portsOf } from './conf';
import { type Credentials, declareCredentials, type RabbitMqSecrets } from './credentials';
import type { Definitions, PreparedDefinitions } from './definitions';
import { declareFiles, planFiles } from './files';
import { rollGate } from './gate';
import { declarePeers, serviceArgs, statefulSetArgs } from './objects';
import { podTemplate } from './pod';
import { brokersReady } from './ready';
import { definitionsOf, rabbitMqRules, tlsRule } from './rules';
import { rabbitMqSchema, type RabbitMqSettings } from './settings';
import { brokerTerms } from './terms';

export interface RabbitMqHaArgs extends Omit<z.input<typeof rabbitMqSchema>, 'definitions'>, RabbitMqSecrets {
  readonly cluster: KubernetesCluster;
  readonly storage: Storage;
  /** The path of an exported file, or the same as objects. A change rolls the brokers; an import deletes nothing. */
  readonly definitions?: string | Definitions;
  readonly transform?: {
    readonly statefulSet?: Transform<k8s.apps.v1.StatefulSetArgs>;
    readonly service?: Transform<k8s.core.v1.ServiceArgs>;
  };
}

interface Parts {
  readonly name: string;
  readonly args: RabbitMqHaArgs;
  readonly settings: RabbitMqSettings;
  readonly place: InputsOf<Place>;
  readonly credentials: Credentials;
  readonly definitions: PreparedDefinitions;
}

/** RabbitMQ that survives the loss of a zone: quorum queues on brokers in different zones, each with its own volume. */
export class RabbitMqHa extends pulumi.ComponentResource {
  /** The admin's, from inside the cluster. Secret. Whatever uses it waits until the brokers are one cluster. */
  readonly amqpUrl: pulumi.Output<string>;
  readonly managementUrl: string;
  readonly username: string;
  /** Secret. */
  readonly password: pulumi.Output<string>;
  /** What clients trust, with TLS. */
  readonly caCertificate?: pulumi.Input<string>;
  readonly service: k8s.core.v1.Service;

  constructor(name: string, args: RabbitMqHaArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, storage, password, cookie, tlsKey, transform, ...plain } = args;
    const settings = readSettings(`RabbitMqHa "${name}"`, rabbitMqSchema, plain, [
      ...rabbitMqRules,
      (parsed) => tlsRule(parsed, tlsKey !== undefined),
    ]);
    super('proxmox-eksd:index:RabbitMqHa', name, {}, { deletedWith: storage.goesWith, ...options });

    const definitions = definitionsOf(settings);
    for (const change of definitions.changes) void pulumi.log.info(change, this);
    for (const queue of definitions.unreplicated) void pulumi.log.warn(queue, this);
    const credentials = declareCredentials(name, settings, { password, cookie, tlsKey }, this);
    const place = { kubeconfig: cluster.kubeconfig, namespace: settings.namespace, name: settings.name };
    const parts = { name, args, settings, place, credentials, definitions };

    const terms = this.declareTerms(parts);
    const claims = this.declareClaims(parts, terms);
    const objectOptions = reserveNames(name, cluster, { parent: this, dependsOn: terms });
    const { statefulSet, gate } = this.declareBrokers(parts, claims, objectOptions);
    const service = serviceArgs(settings);
    const serviceOptions = { ...objectOptions, dependsOn: statefulSet };
    transform?.service?.(service, serviceOptions, name);
    this.service = new k8s.core.v1.Service(name, service, serviceOptions);

    this.username = settings.username;
    this.password = credentials.password;
    const { replicas, username, timeout: seconds } = settings;
    const disturbed = pulumi
      .all([statefulSet.metadata.uid, ...[gate, ...claims].map(({ result }) => result)])
      .apply(digest);
    const expected = {
      ...place,
      replicas,
      seconds,
      username,
      password: this.password,
      queues: definitions.queues,
      disturbed,
    };
    // Pulumi deletes all that no protected resource depends on before it refuses, so protect what depends on it all.
    const last = { parent: this, dependsOn: [statefulSet, this.service], protect: settings.protect || undefined };
    const ready = new Step(brokersReady, name, expected, last);

    const host = `${settings.name}.${settings.namespace}.svc`;
    const [{ name: scheme, port }] = portsOf(settings);
    this.amqpUrl = pulumi.all([this.password, ready.id]).apply(([text]) => {
      return `${scheme}://${[this.username, text].map(encodeURIComponent).join(':')}@${host}:${port}/%2F`;
    });
    this.managementUrl = settings.tls ? `https://${host}:15671` : `http://${host}:15672`;
    this.caCertificate = credentials.tlsFiles['ca.crt'];
    this.registerOutputs({ amqpUrl: this.amqpUrl });
  }

  private declareTerms({ name, args, settings, place, credentials }: Parts): pulumi.Resource {
    const { replicas, version, nodeSelector } = settings;
    const { className } = args.storage;
    const terms = {
      ...place,
      ...{ replicas, version, className, nodeSelector, tolerations: taintsOf(settings.tolerations) },
      cookieDigest: credentials.cookie.apply(digest),
      nodesAreFinal: !args.cluster.anchor,
    };
    return new Step(brokerTerms, name, terms, { parent: this });
  }

  private declareClaims({ name, args, settings, place }: Parts, dependsOn: pulumi.Resource): Step<object, string>[] {
    const { replicas, keepData } = settings;
    const { className } = args.storage;
    const namespaceInputs = { kubeconfig: place.kubeconfig, name: settings.namespace };
    const namespace = new Step(sharedNamespace, name, namespaceInputs, { parent: this, dependsOn });
    return Array.from({ length: replicas }, (_, ordinal) => {
      const inputs = { ...place, ordinal, replicas, className, sizeGiB: settings.volume, keepData };
      return new Step(brokerClaim, `${name}-${ordinal}`, inputs, { parent: this, dependsOn: namespace });
    });
  }

  private declareBrokers(
    parts: Parts,
    claims: pulumi.Resource[],
    objectOptions: pulumi.CustomResourceOptions,
  ): { statefulSet: k8s.apps.v1.StatefulSet; gate: Step<object, string> } {
    const { name, args, settings, place, credentials, definitions } = parts;
    const { password, cookie, salt, tlsFiles } = credentials;
    const { replicas, version, timeout: seconds, force } = settings;
    const json = pulumi.all([password, salt]).apply(([text, seed]) => definitions.render(text, seed));
    const files = planFiles(name, settings, { ...tlsFiles, cookie, 'definitions.json': json });

    const template = podTemplate(settings, files.configMap.name, files.secret.name);
    const set = statefulSetArgs(settings, template, args.storage.className);
    // A changed template would replace the StatefulSet. The claims are there before it, and grow by themselves.
    const setOptions = { ...objectOptions, ignoreChanges: ['spec.volumeClaimTemplates'] };
    args.transform?.statefulSet?.(set, setOptions, name);

    const revision = pulumi.output(set.spec).apply((spec) => digest(spec?.template));
    const gate = new Step(
      rollGate,
      name,
      { ...place, replicas, version, seconds, force, revision },
      { parent: this, dependsOn: claims },
    );
    const dependsOn = [
      gate,
      // After the gate, so that a roll that it refuses changes no name, and undoing the edit needs no roll.
      ...declareFiles(name, settings, files, { ...objectOptions, dependsOn: gate }),
      ...declarePeers(name, settings, { ...objectOptions, dependsOn: claims }),
    ];
    return {
      statefulSet: new k8s.apps.v1.StatefulSet(name, set, pulumi.mergeOptions(setOptions, { dependsOn })),
      gate,
    };
  }
}
