import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { z } from 'zod';
import { ProxmoxClient } from '../../proxmox/client';
import { ApiError } from '../../proxmox/errors';
import type { Plugin, Resource } from '../resource';
import { isObject, type Values } from '../values';
import type { Api } from './api';
import { downloadedFile, uploadedFile } from './files';
import { virtualMachine } from './vm';

const Config = z.strictObject({
  endpoint: z.url({ protocol: /^https$/ }).optional(),
  apiToken: z.string().optional(),
  insecure: z.union([z.boolean(), z.stringbool()]).optional(),
  version: z.string().optional(),
  pluginDownloadURL: z.string().optional(),
  __internal: z.unknown().optional(),
});

export const plugin: Plugin = (values) => {
  const { data: config, error } = Config.safeParse(values);
  if (error) throw new Error(`the lab's stand-in plugin can't be configured so: ${z.prettifyError(error)}`);

  const { PROXMOX_VE_ENDPOINT, PROXMOX_VE_API_TOKEN, PROXMOX_VE_INSECURE } = process.env;
  const { endpoint = PROXMOX_VE_ENDPOINT, apiToken: token = PROXMOX_VE_API_TOKEN } = config;
  if (!endpoint) throw new Error('Missing Proxmox VE API Endpoint');
  if (!token) throw new Error('Unable to create Proxmox VE API credentials');
  const insecure = config.insecure ?? /^(true|1)$/.test(PROXMOX_VE_INSECURE ?? '');

  const api = labOnly(new ProxmoxClient({ endpoint, token, insecure, ca: trustedCertificates() }), endpoint);
  return {
    'proxmoxve:download/file:File': bridged(downloadedFile(api)),
    'proxmoxve:index/fileLegacy:FileLegacy': bridged(uploadedFile(api)),
    'proxmoxve:index/vmLegacy:VmLegacy': bridged(virtualMachine(api)),
  };
};

/** Pulumi's Terraform bridge ignores text that another provider has left in the state, but fails on an object. */
function bridged(resource: Resource): Resource {
  function checkState(state: Values): void {
    const foreign = Object.keys(state).find((key) => key.startsWith('__') && isObject(state[key]));
    if (foreign) throw new Error(`Failed to recover raw state: ${foreign} is an object`);
  }
  return { ...resource, checkState };
}

/** As Go does, this reads SSL_CERT_FILE and each file in the folders of SSL_CERT_DIR, and skips what is missing. */
function trustedCertificates(): string | undefined {
  const { SSL_CERT_FILE = '', SSL_CERT_DIR = '' } = process.env;
  const inFolders = SSL_CERT_DIR.split(delimiter)
    .filter((folder) => statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const certificates = [SSL_CERT_FILE, ...inFolders]
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
    .flatMap((file) => readFileSync(file, 'utf8').match(/^-----BEGIN CERTIFICATE[^]+?END CERTIFICATE-----/gm) ?? []);
  return certificates.join('\n') || undefined;
}

/** Checks the server at first use and not at configuration, because a preview must work when nothing is reachable. */
function labOnly(client: ProxmoxClient, endpoint: string): Api {
  let isLab = false;
  return async () => {
    isLab ||= await client.request('GET', '/lab/inventory').then(Boolean, (error) => {
      if (error instanceof ApiError && error.status !== 401) return false;
      throw error;
    });
    if (isLab) return client;
    throw new Error(
      `${endpoint} is not the lab's Proxmox, and this is a stand-in; install the official proxmoxve plugin`,
    );
  };
}
