// There is no aws plugin here, so what the components declare is replayed against moto. The lab need not be up.
import { createLocalJWKSet, jwtVerify, SignJWT } from 'jose';
import { awsIssuer, ebsStorage, KEYS, KMS_KEY, REGION } from '../components/workloads/aws/fixture';
import { declare, type Declared } from '../support/program';
import { type Call, startMoto } from './support/moto';

jest.setTimeout(600_000);

// moto's list of managed policies is older than the driver's current one.
const knownToMoto = (arn: string) => arn.replace('AmazonEBSCSIDriverPolicyV2', 'service-role/AmazonEBSCSIDriverPolicy');

const capitalized = (inputs: object) =>
  Object.fromEntries(Object.entries(inputs).map(([key, value]) => [key[0].toUpperCase() + key.slice(1), value]));

/** The calls that create and delete each kind. The mock engine names a role as the program does. */
const CALLS: Record<string, (inputs: any, name: string) => [create: Call, remove: Call]> = {
  Bucket: ({ bucket: Bucket, region }) => [
    ['s3', 'create_bucket', { Bucket, CreateBucketConfiguration: { LocationConstraint: region } }],
    ['s3', 'delete_bucket', { Bucket }],
  ],
  BucketPublicAccessBlock: ({ bucket: Bucket, ...flags }) => [
    [
      's3',
      'put_public_access_block',
      { Bucket, PublicAccessBlockConfiguration: capitalized({ ...flags, region: undefined }) },
    ],
    ['s3', 'delete_public_access_block', { Bucket }],
  ],
  BucketPolicy: ({ bucket: Bucket, policy: Policy }) => [
    ['s3', 'put_bucket_policy', { Bucket, Policy }],
    ['s3', 'delete_bucket_policy', { Bucket }],
  ],
  BucketObjectv2: ({ bucket: Bucket, key: Key, content: Body, contentType: ContentType }) => [
    ['s3', 'put_object', { Bucket, Key, Body, ContentType }],
    ['s3', 'delete_object', { Bucket, Key }],
  ],
  OpenIdConnectProvider: ({ url: Url, clientIdLists: ClientIDList }) => [
    ['iam', 'create_open_id_connect_provider', { Url, ClientIDList }],
    ['iam', 'delete_open_id_connect_provider', { OpenIDConnectProviderArn: providerArnOf(Url) }],
  ],
  Role: ({ assumeRolePolicy: AssumeRolePolicyDocument, description: Description }, RoleName) => [
    ['iam', 'create_role', { RoleName, AssumeRolePolicyDocument, Description }],
    ['iam', 'delete_role', { RoleName }],
  ],
  RolePolicy: ({ role: RoleName, policy: PolicyDocument }, PolicyName) => [
    ['iam', 'put_role_policy', { RoleName, PolicyName, PolicyDocument }],
    ['iam', 'delete_role_policy', { RoleName, PolicyName }],
  ],
  RolePolicyAttachment: ({ role: RoleName, policyArn }) => [
    ['iam', 'attach_role_policy', { RoleName, PolicyArn: knownToMoto(policyArn) }],
    ['iam', 'detach_role_policy', { RoleName, PolicyArn: knownToMoto(policyArn) }],
  ],
};

const providerArnOf = (url: string) => url.replace('https://', 'arn:aws:iam::123456789012:oidc-provider/');

function callsOf({ label, inputs }: Declared) {
  const [kind, name] = label.split(' ');
  return CALLS[kind](inputs, name);
}

let moto: Awaited<ReturnType<typeof startMoto>>;
let resources: Declared[];
let issuerUrl: string;

beforeAll(async () => {
  const declared = await declare(() => {
    issuerUrl = awsIssuer().url;
    ebsStorage({ kmsKeyId: KMS_KEY });
  });
  // A resource is registered after all that it depends on.
  resources = [...declared.values()].filter(({ request }) => request.type.startsWith('aws:'));
  moto = await startMoto(REGION);
  await moto.call(...resources.map((resource) => callsOf(resource)[0]));
});
afterAll(() => moto?.stop());

const readAnonymously = (url: string) => fetch(url.replace(issuerUrl, `${moto.endpoint}/eksd-issuer`));

test('IAM takes the providers and roles, and each role trusts a provider that exists', async () => {
  const [{ Roles }, { OpenIDConnectProviderList }] = await moto.call(
    ['iam', 'list_roles', {}],
    ['iam', 'list_open_id_connect_providers', {}],
  );
  const trusted = Roles.map((role) => role.AssumeRolePolicyDocument.Statement[0].Principal.Federated);
  expect(trusted).toHaveLength(2);
  expect(trusted.sort()).toEqual(OpenIDConnectProviderList.map(({ Arn }) => Arn).sort());
});

test('anyone can read the two documents, and verify a token with them', async () => {
  const discovery: any = await (await readAnonymously(`${issuerUrl}/.well-known/openid-configuration`)).json();
  const published: any = await (await readAnonymously(discovery.jwks_uri)).json();
  const token = await new SignJWT({ iss: issuerUrl })
    .setProtectedHeader({ alg: 'RS256', kid: published.keys[0].kid })
    .sign(KEYS.privateKey);
  await expect(jwtVerify(token, createLocalJWKSet(published), { issuer: discovery.issuer })).resolves.toBeDefined();
});

test('any other object stays private', async () => {
  const other = { Bucket: 'eksd-issuer', Key: 'other.json' };
  await moto.call(['s3', 'put_object', { ...other, Body: '{}' }]);
  const { status } = await readAnonymously(`${issuerUrl}/${other.Key}`);
  await moto.call(['s3', 'delete_object', other]);
  expect(status).toBe(403);
});

test('moto does check policies', async () => {
  const broken = { RoleName: 'ebs', PolicyName: 'broken', PolicyDocument: '{"Version":"2012-10-17","Statement":[{}]}' };
  await expect(moto.call(['iam', 'put_role_policy', broken])).rejects.toThrow('MalformedPolicyDocument');
});

test('all of it can be deleted, dependents first', async () => {
  await moto.call(...resources.map((resource) => callsOf(resource)[1]).reverse());
  expect(
    await moto.call(
      ['s3', 'list_buckets', {}],
      ['iam', 'list_roles', {}],
      ['iam', 'list_open_id_connect_providers', {}],
    ),
  ).toMatchObject([{ Buckets: [] }, { Roles: [] }, { OpenIDConnectProviderList: [] }]);
});
