import { readFileSync } from 'node:fs';
import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import Ajv from 'ajv/dist/2019';
import { driverPolicyArn } from '../../../../components/workloads/aws/documents';
import { readEbsArgs } from '../../../../components/workloads/aws/ebs-args';
import { ancestors, declare } from '../../../support/program';
import { problemsOf } from '../../../support/stack';
import { awsIssuer, ebsStorage, EKS_ISSUER, EKS_PROVIDER, existingCluster, KMS_KEY } from './fixture';

const ATTACHMENT = 'RolePolicyAttachment ebs/aws/AmazonEBSCSIDriverPolicyV2';

const inputsOf = async (label: string, more = {}) => (await declare(() => ebsStorage(more))).get(label).inputs;

function wholeChain() {
  const cluster = existingCluster();
  const { url, providerArn } = awsIssuer({ roles: {} });
  const { className } = ebsStorage({ cluster, issuer: url, providerArn, kmsKeyId: KMS_KEY });
  const { provider } = cluster;
  const claim = new k8s.core.v1.PersistentVolumeClaim('data', { spec: { storageClassName: className } }, { provider });
  new pulumi.CustomResource('test:index:Broker', 'broker', { claim: claim.id });
}

test('a destroy deletes in this order: broker, claim, the wait for volumes, class, driver, policies, role, provider, bucket', async () => {
  const declared = await declare(wholeChain);
  const waves = [
    ['Broker broker'],
    ['PersistentVolumeClaim data'],
    ['Volumes ebs'],
    ['StorageClass ebs'],
    ['Release ebs'],
    [ATTACHMENT, 'RolePolicy ebs'],
    ['Role ebs'],
    ['OpenIdConnectProvider issuer'],
    ['BucketPolicy issuer', 'BucketObjectv2 issuer-keys', 'BucketObjectv2 issuer-discovery'],
    ['Bucket issuer'],
  ];
  // The engine orders deletions by direct links alone.
  for (const [i, later] of waves.slice(1).entries()) {
    for (const label of waves[i]) expect(declared.get(label).dependencies).toEqual(expect.arrayContaining(later));
  }
  for (const { request } of declared.values()) expect(request.deletedwith || request.retainondelete).toBeFalsy();
});

test('the URNs are pinned', async () => {
  const urns = [...(await declare(wholeChain)).values()].map(({ urn }) => urn.split('::').slice(2).join('::'));
  expect(urns.filter((urn) => urn.includes(':Aws')).sort()).toMatchSnapshot();
});

test("without providerArn it makes a provider, and the role trusts only the driver's tokens for STS", async () => {
  const declared = await declare(ebsStorage);
  expect(declared.get('OpenIdConnectProvider ebs').inputs).toEqual({
    url: EKS_ISSUER,
    clientIdLists: ['sts.amazonaws.com'],
  });
  expect(ancestors(declared, 'Release ebs')).toContain('OpenIdConnectProvider ebs');
  const issuer = 'oidc.eks.eu-central-1.amazonaws.com/id/ABC123';
  expect(JSON.parse(declared.get('Role ebs').inputs.assumeRolePolicy).Statement).toEqual([
    {
      Effect: 'Allow',
      Action: 'sts:AssumeRoleWithWebIdentity',
      Principal: { Federated: `arn:aws:iam::123456789012:oidc-provider/${issuer}` },
      Condition: {
        StringEquals: {
          [`${issuer}:sub`]: 'system:serviceaccount:kube-system:ebs-csi-controller-sa',
          [`${issuer}:aud`]: 'sts.amazonaws.com',
        },
      },
    },
  ]);
});

test.each([
  ['plain values', (value) => value],
  ['Outputs', pulumi.output],
])('an existing provider is left alone, given as %s', async (_, wrap: any) => {
  const given = { issuer: wrap(`${EKS_ISSUER}/`), providerArn: wrap(EKS_PROVIDER), kmsKeyId: wrap(KMS_KEY) };
  const declared = await declare(() => ebsStorage(given));
  expect(declared.has('OpenIdConnectProvider ebs')).toBe(false);
  expect(declared.get('Role ebs').inputs.assumeRolePolicy).toMatch(new RegExp(`"${EKS_PROVIDER}".*ABC123:sub`));
  expect(declared.get('RolePolicy ebs').inputs.policy).toContain(KMS_KEY);
  expect(declared.get('StorageClass ebs').inputs.parameters.kmsKeyId).toBe(KMS_KEY);
});

test('the class is encrypted gp3, and its parameters are text', async () => {
  expect((await inputsOf('StorageClass ebs')).parameters).toEqual({ type: 'gp3', encrypted: 'true' });
  expect(await inputsOf('StorageClass ebs', { iops: '4000', throughput: 1000 })).toMatchObject({
    metadata: { name: 'ebs-gp3' },
    provisioner: 'ebs.csi.aws.com',
    parameters: { iops: '4000', throughput: '1000' },
  });
});

test.each([
  ['eu-central-1', 'aws'],
  ['cn-north-1', 'aws-cn'],
  ['us-gov-west-1', 'aws-us-gov'],
  ['us-isob-east-1', 'aws-iso-b'],
  ['eusc-de-east-1', 'aws-eusc'],
])('the managed policy in %s is that of partition %s', (region, partition) => {
  expect(driverPolicyArn(region)).toBe(`arn:${partition}:iam::aws:policy/AmazonEBSCSIDriverPolicyV2`);
});

test("the chart takes a mirror, a transform and further values, and keeps the role's token", async () => {
  const { repositoryOpts, timeout, values } = await inputsOf('Release ebs', {
    mirrors: { charts: 'https://mirror.example.net' },
    values: { controller: { env: [{ name: 'EXTRA', value: pulumi.output('x') }] } },
    transform: { driver: (args) => (args.timeout = 5) },
  });
  expect(repositoryOpts.repo).toBe('https://mirror.example.net/kubernetes-sigs.github.io/aws-ebs-csi-driver');
  expect(timeout).toBe(5);
  const { env, volumes, volumeMounts } = values.controller;
  const { path, audience } = volumes[0].projected.sources[0].serviceAccountToken;
  expect([audience, volumeMounts[0].name]).toEqual(['sts.amazonaws.com', volumes[0].name]);
  expect(Object.fromEntries(env.map(({ name, value }) => [name, value]))).toMatchObject({
    AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/ebs',
    AWS_WEB_IDENTITY_TOKEN_FILE: `${volumeMounts[0].mountPath}/${path}`,
    EXTRA: 'x',
  });
});

(process.env.REFERENCE_DATA ? test : test.skip)("the values fit the chart's schema", async () => {
  const { chart, version, values } = await inputsOf('Release ebs');
  const file = `${process.env.REFERENCE_DATA}/${chart}-${version}.values.schema.json`;
  const ajv = new Ajv({ strict: false, validateSchema: false, code: { optimize: false } });
  const fits = ajv.compile(JSON.parse(readFileSync(file, 'utf8')));
  expect(fits(values) || fits.errors).toBe(true);
  expect(fits({ controller: { ...values.controller, replicas: 2 } })).toBe(false);
});

test('every problem is reported at once', () => {
  const args = {
    region: 'cn-north-1',
    issuer: 'https://other.example.net',
    providerArn: EKS_PROVIDER,
    kmsKeyId: KMS_KEY,
    throughput: 800,
    className: 'fast disks',
    values: { controller: { serviceAccount: { name: 'mine' } } },
  };
  expect(problemsOf(() => readEbsArgs('test', args as any))).toEqual([
    expect.stringMatching(/^className: /),
    expect.stringMatching(/^providerArn: .* starts with arn:aws-cn:$/),
    expect.stringMatching(/^providerArn: .* ends in :oidc-provider\/other.example.net$/),
    expect.stringMatching(/^kmsKeyId: is not in cn-north-1/),
    expect.stringMatching(/^throughput: needs 3200 IOPS/),
    expect.stringMatching(/^values.controller.serviceAccount.name: /),
  ]);
  expect(problemsOf(() => readEbsArgs('test', { region: 'eu-central-1a', kmsKeyId: 'alias/ebs' } as any))).toEqual([
    expect.stringMatching(/^region: /),
    expect.stringMatching(/^issuer: is missing/),
    expect.stringMatching(/^kmsKeyId: .* the key's own ARN/),
  ]);
});
