import { createHash } from 'node:crypto';
import { basename, extname } from 'node:path';
import { Agent, fetch } from 'undici';
import { messageOf } from '../../../lib/retry';
import type { Cluster } from '../cluster';
import { refuse, rejectParameters } from '../errors';
import { isOn, type Properties } from '../property-string';
import type { Call, Routes } from '../router';
import type { Storage, Volume } from '../storage';

const EXTENSIONS: Record<string, string[]> = { import: ['qcow2', 'raw', 'vmdk', 'ova'], iso: ['iso', 'img'] };
const ALGORITHMS = ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512'];
const QCOW2 = { magic: 'QFI\xfb', virtualSizeOffset: 24 };
const DOWNLOAD_TIMEOUT_MS = 120_000;

/** Where a downloaded or uploaded file goes. */
interface Destination extends Pick<Volume, 'volid' | 'content' | 'format'> {
  readonly storage: Storage;
}

export function imageRoutes(cluster: Cluster): Routes {
  const { access, tasks } = cluster;

  function destinationOf({ node, params }: Call): Destination {
    const { storage: id = '', content = '', filename = '' } = params;
    access.demand(`/storage/${id}`, 'Datastore.AllocateTemplate');
    const storage = cluster.storage(node, id);
    if (!storage.isFileBased) refuse(`can't upload to storage type '${storage.type}', not a file based storage!`);
    if (!storage.content.includes(content)) refuse(`storage '${id}' is not configured for content-type '${content}'`);
    const name = basename(filename).replace(/[^\w.-]/g, '_');
    const format = extname(name).slice(1);
    if (!EXTENSIONS[content]?.includes(format)) rejectParameters({ filename: 'invalid filename or wrong extension' });
    return { storage, volid: `${id}:${content}/${name}`, content, format };
  }

  function demandNetworkAccess(node: string): void {
    if (!access.allows('/', 'Sys.Modify')) access.demand(`/nodes/${node}`, 'Sys.AccessNetwork');
  }

  return {
    'GET /nodes/{node}/query-url-metadata': async ({ node, params }) => {
      demandNetworkAccess(node);
      const { size } = await request(cluster.ca, 'HEAD', params).catch((error) =>
        refuse(`invalid server response: '${messageOf(error)}'`),
      );
      return { filename: basename(new URL(params.url ?? '').pathname), size };
    },

    'POST /nodes/{node}/storage/{storage}/download-url': (call) => {
      demandNetworkAccess(call.node);
      const destination = destinationOf(call);
      const name = basename(destination.volid);
      return tasks.start(call.node, 'download', name, () => download(cluster.ca, destination, call.params));
    },

    'POST /nodes/{node}/storage/{storage}/upload': (call) => {
      const destination = destinationOf(call);
      const bytes = call.upload ?? refuse('upload failed: no file was sent');
      return tasks.start(call.node, 'imgcopy', '', () => store(destination, bytes, call.params));
    },
  };
}

async function download(ca: string, destination: Destination, params: Properties): Promise<void> {
  const existing = destination.storage.volumes.get(destination.volid);
  if (existing && !params.checksum) refuse(`refusing to override existing file '${existing.volid}'`);
  if (existing) return verifyChecksum(existing, params);
  const { bytes } = await request(ca, 'GET', params).catch((error) => refuse(`download failed: ${messageOf(error)}`));
  store(destination, bytes, params);
}

async function request(ca: string, method: string, params: Properties): Promise<{ size?: number; bytes: Buffer }> {
  const dispatcher = new Agent({ connect: { ca, rejectUnauthorized: isOn(params['verify-certificates'] ?? '1') } });
  try {
    const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
    const response = await fetch(params.url ?? '', { method, dispatcher, signal }).catch((error: Error) =>
      refuse(`500 Can't connect (${messageOf(error.cause ?? error)})`),
    );
    if (!response.ok) refuse(`${response.status} ${response.statusText}`);
    const size = Number(response.headers.get('content-length')) || undefined;
    return { size, bytes: Buffer.from(await response.arrayBuffer()) };
  } finally {
    await dispatcher.destroy();
  }
}

/** Stores only the file's metadata. Guests boot from the hypervisor's root file system, and not from this image. */
function store({ storage, ...file }: Destination, bytes: Buffer, params: Properties): void {
  const isQcow2 = bytes.toString('latin1', 0, QCOW2.magic.length) === QCOW2.magic;
  const virtualSize = isQcow2 ? Number(bytes.readBigUInt64BE(QCOW2.virtualSizeOffset)) : bytes.length;
  const checksums = Object.fromEntries(ALGORITHMS.map((name) => [name, createHash(name).update(bytes).digest('hex')]));
  const volume = { ...file, size: bytes.length, image: { virtualSize, checksums } };
  verifyChecksum(volume, params);
  storage.add(volume);
}

function verifyChecksum({ image }: Volume, { checksum, 'checksum-algorithm': algorithm = '' }: Properties): void {
  const actual = image?.checksums[algorithm];
  if (checksum && checksum.toLowerCase() !== actual)
    refuse(`checksum mismatch: got '${actual}' != expect '${checksum}'`);
}
