// The real containerd pulls through its CRI from a server that stands in for Harbor, Nexus and Artifactory.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import execa from 'execa';
import { CRI, hostsFiles, logins, toml } from '../../components/clusters/shared/containerd';
import { waitUntil } from '../../lab';
import { repackaged } from '../../lab/mirror/recipes';
import { build } from '../../lab/cache/recipe';
import { containerd } from '../../lab/toolchain/recipes';
import { mirrorsSchema } from '../../lib/mirrors/settings';
import { slow } from './support/stack';

const IMAGES_LIBRARY = join(__dirname, '../../components/clusters/eks-distro/scripts/images.sh');

/** For each registry: the path of its mirror as a user writes it, and the path at which the server has the API. */
const MIRRORS = {
  'docker.io': ['/repository/hub/v2', '/repository/hub/v2'],
  'ghcr.io': ['/nexus/repository/ghcr/', '/nexus/repository/ghcr/v2'],
  'quay.io': ['/artifactory/api/docker/quay', '/artifactory/api/docker/quay/v2'],
  'gcr.io': ['/v2/gcr/', '/v2/gcr'],
  'public.ecr.aws': ['/ecr', '/v2/ecr'],
};

const digestOf = (content) => `sha256:${createHash('sha256').update(content).digest('hex')}`;
const blob = (type, content) => ({
  mediaType: `application/vnd.oci.image.${type}`,
  digest: digestOf(content),
  size: content.length,
});

/** An image that no other registry has, so that each pull must fetch its blobs. Its layer is an empty archive. */
function imageOf(index) {
  const layer = Buffer.alloc(1024 + 512 * index);
  const rootfs = { type: 'layers', diff_ids: [digestOf(layer)] };
  const config = JSON.stringify({ os: 'linux', architecture: process.arch.replace('x64', 'amd64'), rootfs });
  const manifest = JSON.stringify({
    schemaVersion: 2,
    config: blob('config.v1+json', config),
    layers: [blob('layer.v1.tar', layer)],
  });
  return { 1: manifest, ...Object.fromEntries([manifest, config, layer].map((part) => [digestOf(part), part])) };
}

/** Each path takes only its own registry's login. With `Bearer`, it takes only a token that was issued for that login. */
async function startServer(scheme, loginOf) {
  const server = createServer(({ url, headers }, response) => {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    if (pathname === '/token') {
      const isLogin = searchParams.has('service') && headers.authorization?.startsWith('Basic ');
      return response.writeHead(isLogin ? 200 : 401).end(JSON.stringify({ token: headers.authorization?.slice(6) }));
    }
    const index = Object.values(MIRRORS).findIndex(([, api]) => pathname.startsWith(`${api}/team/app/`));
    if (index < 0) return response.writeHead(404).end();
    const { username, password } = loginOf(Object.keys(MIRRORS)[index]);
    if (headers.authorization !== `${scheme} ${Buffer.from(`${username}:${password}`).toString('base64')}`) {
      const challenge = `${scheme} realm="http://${headers.host}/token",service="mirror"`;
      return response.writeHead(401, { 'www-authenticate': challenge }).end();
    }
    const content = imageOf(index)[pathname.split('/').at(-1)];
    response.setHeader('content-type', 'application/vnd.oci.image.manifest.v1+json');
    response.writeHead(200, { 'content-length': content.length, 'docker-content-digest': digestOf(content) });
    response.end(content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

function writeConfig(folder, origin, loginOf) {
  const byName = (pick) => Object.fromEntries(Object.keys(MIRRORS).map((name) => [name, pick(name)]));
  const registries = byName((name) => ({ url: origin + MIRRORS[name][0], username: loginOf(name).username }));
  const mirrors = mirrorsSchema.parse({ registries });
  const passwords = { registries: byName((name) => loginOf(name).password), proxy: '' };
  for (const [name, text] of Object.entries(hostsFiles(mirrors, passwords))) {
    mkdirSync(join(folder, 'hosts', name), { recursive: true });
    writeFileSync(join(folder, 'hosts', name, 'hosts.toml'), text);
  }
  const config = [
    'version = 2',
    'disabled_plugins = ["io.containerd.internal.v1.opt"]',
    '[plugins."io.containerd.nri.v1.nri"]\ndisable = true',
    `[${CRI}.containerd]\nsnapshotter = "native"`,
    `[${CRI}.cni]\nconf_dir = ${toml(join(folder, 'cni'))}`,
    `[${CRI}.registry]\nconfig_path = ${toml(join(folder, 'hosts'))}`,
    ...logins(mirrors, passwords),
  ];
  writeFileSync(join(folder, 'config.toml'), config.join('\n'));
}

/** Pulls an image from each registry as a node's scripts do, and returns the reasons of the pulls that failed. */
async function failedPulls(recipe, scheme, loginOf) {
  const folder = mkdtempSync(join(tmpdir(), 'mirrors-'));
  await execa('tar', ['--extract', '--file', join(await build(recipe), 'containerd.tar.gz')], { cwd: folder });
  const server = await startServer(scheme, loginOf);
  writeConfig(folder, `http://127.0.0.1:${server.address().port}`, loginOf);
  const env = { PATH: `${folder}/bin:${process.env.PATH}`, CONTAINERD_ADDRESS: join(folder, 'socket') };
  const flags = ['config', 'root', 'state'].map((flag) => `--${flag}=${folder}/${flag.replace('config', '$&.toml')}`);
  const daemon = execa('containerd', [...flags, `--address=${env.CONTAINERD_ADDRESS}`], { env, reject: false });
  const pull = async (registry) =>
    (
      await execa('bash', ['-c', 'source "$0"; try_pull "$1"', IMAGES_LIBRARY, `${registry}/team/app:1`], { env })
    ).stdout.trim();
  try {
    await waitUntil('the CRI is served', 30, async () => !/^curl: |not initialized/.test(await pull('docker.io')));
    const reasons = await Promise.all(Object.keys(MIRRORS).map(pull));
    const { stdout: images } = await execa('ctr', ['--namespace=k8s.io', 'images', 'list', '--quiet'], { env });
    return Object.keys(MIRRORS).flatMap((name, i) => (images.includes(`${name}/team/app:1`) ? [] : [reasons[i]]));
  } finally {
    daemon.kill();
    await daemon;
    server.close();
    rmSync(folder, { recursive: true });
  }
}

const oneLogin = () => ({ username: 'robot$k8s', password: 'a "b" \\ é:' });
const ownLogins = (registry) => ({ username: `robot$${registry}+k8s`, password: `${registry} "b" \\ é:` });

// containerd 1.7 doesn't pass a mirror's header on to the token service, so it has no row for tokens with several logins.
slow.each([
  ['1.7', 'Bearer', 'one login', repackaged, oneLogin],
  ['1.7', 'Basic', 'a login for each path', repackaged, ownLogins],
  ['2', 'Bearer', 'one login', containerd, oneLogin],
  ['2', 'Basic', 'a login for each path', containerd, ownLogins],
  ['2', 'Bearer', 'a login for each path', containerd, ownLogins],
])(
  'containerd %s pulls through every form of URL, by %s with %s',
  async (_version, scheme, _logins, recipe, loginOf) => {
    expect(await failedPulls(recipe, scheme, loginOf)).toEqual([]);
  },
);
