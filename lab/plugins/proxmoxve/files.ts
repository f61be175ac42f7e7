import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { FormData } from 'undici';
import { z } from 'zod';
import { ApiError } from '../../proxmox/errors';
import type { Volume } from '../../proxmox/storage';
import type { Resource } from '../resource';
import type { Api } from './api';

const Place = z.strictObject({ contentType: z.literal('import'), datastoreId: z.string(), nodeName: z.string() });
type StoredFile = z.output<typeof Place> & { fileName: string };

const Download = Place.extend({
  url: z.url({ protocol: /^https?$/ }),
  fileName: z.string(),
  checksum: z.string(),
  checksumAlgorithm: z.enum(['sha256', 'sha512']),
  overwrite: z.literal(false),
  uploadTimeout: z.int().default(600),
  verify: z.boolean().default(true),
});
type Download = z.output<typeof Download>;

const Upload = Place.extend({
  sourceFile: z.strictObject({ path: z.string(), fileName: z.string().optional(), checksum: z.string().optional() }),
  timeoutUpload: z.int().default(1800),
});
type Upload = z.output<typeof Upload>;

const storagePath = ({ nodeName, datastoreId }: StoredFile): string => `/nodes/${nodeName}/storage/${datastoreId}`;
const volidOf = ({ datastoreId, contentType, fileName }: StoredFile): string =>
  `${datastoreId}:${contentType}/${fileName}`;

export function downloadedFile(api: Api): Resource<Download, Download & { size: number }> {
  return {
    inputs: Download,
    computed: ['size'],
    replacesOn: (input) => input !== 'uploadTimeout' && input !== 'verify',

    async create(file) {
      const client = await api();
      const source = { url: file.url, 'verify-certificates': file.verify };
      await client.request('GET', `/nodes/${file.nodeName}/query-url-metadata`, source);
      await client.runTask('POST', `${storagePath(file)}/download-url`, {
        ...source,
        content: file.contentType,
        filename: file.fileName,
        checksum: file.checksum,
        'checksum-algorithm': file.checksumAlgorithm,
      });
      const volume = await find(api, file);
      if (!volume) throw new Error(`file ${volidOf(file)} does not exist in the datastore`);
      return { id: volume.volid, state: { ...file, size: volume.size } };
    },

    async read(file) {
      // The real plugin treats every error but a failed login as "the file is gone", even a host that is down.
      const volume = await find(api, file).catch((error) => {
        if (!(error instanceof ApiError) || error.status === 401) throw error;
      });
      return volume ? { ...file, size: volume.size } : undefined;
    },

    delete: (file) => remove(api, file),
  };
}

export function uploadedFile(api: Api): Resource<Upload, Upload & StoredFile> {
  return {
    inputs: Upload,
    computed: ['fileName'],
    replacesOn: (input) => input !== 'timeoutUpload',

    async create(inputs) {
      const { path, checksum, fileName = basename(path) } = inputs.sourceFile;
      const bytes = await readFile(path);
      const actual = createHash('sha256').update(bytes).digest('hex');
      if (checksum && checksum !== actual) {
        throw new Error(`the calculated SHA256 checksum "${actual}" does not match source checksum "${checksum}"`);
      }
      const file = { ...inputs, fileName };
      const form = new FormData();
      form.set('content', file.contentType);
      form.set('filename', new Blob([bytes]), fileName);
      const client = await api();
      await client.awaitTask(await client.send('POST', `/api2/json${storagePath(file)}/upload`, form));
      return { id: volidOf(file), state: file };
    },

    read: async (file) => (await find(api, file)) && file,
    delete: (file) => remove(api, file),
  };
}

async function find(api: Api, file: StoredFile): Promise<Volume | undefined> {
  const client = await api();
  const volumes = await client.request<Volume[]>('GET', `${storagePath(file)}/content`, { content: file.contentType });
  return volumes.find(({ volid }) => volid === volidOf(file));
}

async function remove(api: Api, file: StoredFile): Promise<void> {
  const client = await api();
  await client.request('DELETE', `${storagePath(file)}/content/${encodeURIComponent(volidOf(file))}`);
}
