// The steps that wait until an add-on works, which is later than its pods are ready.
import { KubernetesApi } from '../../../lib/kubernetes/api';
import { assertWebhooksAnswer } from '../../../lib/kubernetes/discovery';
import type { LiveObject, TypeMeta } from '../../../lib/kubernetes/objects';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../lib/retry';
import { type AddressRange, rangeHas } from '../../../lib/schema/address-range';
import { whyUnmet } from '../operator/condition';
import type { LiveService } from './preflight';

const SECONDS = 300;

interface WebhookInputs {
  readonly kubeconfig: string;
  /** Changes whenever the chart's release does. */
  readonly revision: string;
  /** An object that fits its schema, since the API server would refuse any other without calling the webhook. */
  readonly sample: TypeMeta & { readonly spec: object };
}

export const webhookAnswers: Lifecycle<WebhookInputs> = {
  kind: 'Webhook',
  notStored: ['kubeconfig', 'sample'],
  create: awaitWebhook,
  update: (_olds, news) => awaitWebhook(news),
};

async function awaitWebhook({ kubeconfig, sample }: WebhookInputs): Promise<object> {
  const api = await KubernetesApi.from(kubeconfig);
  await waitFor(`the webhook that admits each ${sample.kind}`, SECONDS, () => assertWebhooksAnswer(api, [sample]));
  return {};
}

interface PrivateCaInputs {
  readonly kubeconfig: string;
  /** The name of both the ClusterIssuer and its Secret. */
  readonly name: string;
  readonly namespace: string;
  /** Changes when the CA's Certificate is created anew. */
  readonly revision: string;
}

/** Waits until the ClusterIssuer can sign. Its result is the CA's certificate, as PEM. */
export const privateCaReady: Lifecycle<PrivateCaInputs, { result: string }> = {
  kind: 'PrivateCa',
  notStored: ['kubeconfig'],
  create: awaitPrivateCa,
  update: (_olds, news) => awaitPrivateCa(news),
};

async function awaitPrivateCa({ kubeconfig, name, namespace }: PrivateCaInputs): Promise<{ result: string }> {
  const api = await KubernetesApi.from(kubeconfig);
  return waitFor(`ClusterIssuer ${name} to be Ready`, SECONDS, async () => {
    const issuer = await api.call<LiveObject>('GET', `/apis/cert-manager.io/v1/clusterissuers/${name}`);
    const reason = whyUnmet(issuer, { type: 'Ready', status: 'True' });
    if (reason) throw new Error(reason);
    const path = `/api/v1/namespaces/${namespace}/secrets/${name}`;
    const { data } = await api.call<{ data: { 'tls.crt': string } }>('GET', path);
    return { result: Buffer.from(data['tls.crt'], 'base64').toString() };
  });
}

interface AddressInputs {
  readonly kubeconfig: string;
  readonly namespace: string;
  /** Changes whenever the chart's release does. */
  readonly revision: string;
  /** The LoadBalancer addresses that the stack knows of. */
  readonly ranges: readonly AddressRange[];
  /** The address that the Service asks for. */
  readonly wanted?: string;
}

/** Its result is the address of Traefik's Service, or its host name if a cloud gives it one. */
export const ingressAddress: Lifecycle<AddressInputs, { result: string }> = {
  kind: 'IngressAddress',
  notStored: ['kubeconfig'],
  create: (news) => awaitAddress(undefined, news),
  update: awaitAddress,
};

async function awaitAddress(olds: AddressInputs | undefined, news: AddressInputs): Promise<{ result: string }> {
  const api = await KubernetesApi.from(news.kubeconfig);
  const path = `/api/v1/namespaces/${news.namespace}/services?labelSelector=app.kubernetes.io%2Fname%3Dtraefik`;
  const isIn = (inputs: AddressInputs | undefined, ip: string): boolean =>
    inputs?.ranges.some((range) => rangeHas(range, ip)) ?? false;

  return waitFor("the address of Traefik's Service", SECONDS, async () => {
    const services = await api.list<LiveService>(path);
    const [{ ip, hostname } = {}] = services.flatMap(({ status }) => status?.loadBalancer?.ingress ?? []);
    const result = ip ?? hostname;
    const hint = `see \`kubectl describe service --namespace ${news.namespace}\``;
    if (!result) throw new Error(`it has none; ${hint}`);
    // For a moment, the Service keeps an address that has just been taken from it.
    const isStale = news.wanted ? ip !== news.wanted : ip && isIn(olds, ip) && !isIn(news, ip);
    if (isStale) throw new Error(`it still has ${result}; ${hint}`);
    return { result };
  });
}
