import { createHmac } from 'node:crypto';
import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { sharedNamespace } from '../../../lib/kubernetes/namespace';
import { Step } from '../../../lib/pulumi/step';
import { amqpUrlOf, hostOf, portsOf } from './conf';
import type { AppRecord } from './definitions-steps';
import type { History } from './history';
import { metadata } from './objects';
import { appsOf, type RabbitMqSettings } from './settings';

/** What an app needs to connect from inside the cluster. */
export interface RabbitMqApp {
  readonly host: string;
  readonly port: number;
  readonly username: string;
  readonly password: string;
  readonly vhost: string;
  readonly url: string;
  /** The CA certificate to trust, if TLS is on and the CA is known. */
  readonly caCertificate?: string;
}

/**
 * A new or rotated app takes the random result of the last `Ledger` step as its nonce. So a preview knows its password,
 * and a revoked one never returns, even if the app's name or its counter does.
 */
export function appRecords(settings: RabbitMqSettings, { ledger }: History): Record<string, AppRecord> {
  const records = appsOf(settings).map(({ name, vhost, rotate }): [string, AppRecord] => {
    const saved = ledger?.apps[name];
    return [name, { vhost, rotate, nonce: saved?.rotate === rotate ? saved.nonce : (ledger?.result ?? '') }];
  });
  return Object.fromEntries(records);
}

export function appPasswords(records: Record<string, AppRecord>, seed: string): Record<string, string> {
  const derive = (name: string, nonce: string): string =>
    createHmac('sha256', seed).update(`app\0${name}\0${nonce}`).digest('hex');
  return Object.fromEntries(Object.entries(records).map(([name, { nonce }]) => [name, derive(name, nonce)]));
}

interface AppSources {
  readonly settings: RabbitMqSettings;
  readonly kubeconfig: pulumi.Input<string>;
  readonly passwords: pulumi.Output<Record<string, string>>;
  readonly caCertificate?: pulumi.Input<string>;
}

/** Declares each app's Secret and its namespace. */
export function declareApps(
  resourceName: string,
  { settings, kubeconfig, passwords, caCertificate }: AppSources,
  options: pulumi.CustomResourceOptions,
): { name: string; login: pulumi.Output<RabbitMqApp>; secret: pulumi.Resource }[] {
  const { parent, dependsOn } = options;
  const others = new Set(appsOf(settings).map(({ namespace }) => namespace));
  others.delete(settings.namespace);
  const declareNamespace = (name: string): pulumi.Resource =>
    new Step(sharedNamespace, `${resourceName}-apps-${name}`, { kubeconfig, name }, { parent, dependsOn });
  const namespaces = new Map([...others].map((name) => [name, declareNamespace(name)]));

  return appsOf(settings).map(({ name, namespace, vhost, secretName }) => {
    const login = pulumi.secret(
      pulumi.all([passwords, caCertificate]).apply(([known, ca]): RabbitMqApp => {
        const account = { username: name, password: known[name] as string, vhost };
        const address = { host: hostOf(settings), port: portsOf(settings)[0].port };
        return { ...address, ...account, url: amqpUrlOf(settings, account), ...(ca && { caCertificate: ca }) };
      }),
    );
    const stringData = login.apply(({ port, caCertificate: ca, ...texts }) => ({
      ...texts,
      port: `${port}`,
      ...(ca && { 'ca.crt': ca }),
    }));
    const secret = new k8s.core.v1.Secret(
      `${resourceName}-app-${name}`,
      { metadata: metadata(settings, { name: secretName, namespace }), stringData },
      pulumi.mergeOptions(options, { dependsOn: namespaces.get(namespace) }),
    );
    return { name, login, secret };
  });
}
