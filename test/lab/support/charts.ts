import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { create } from 'tar';
import { stringify } from 'yaml';
import * as lab from '../../../lab';

export const REPOSITORY = 'https://charts.example.net';

/** A copy of the chart `notes`. From 1.1.0 on, its CRD has the field `author`. */
export function copyNotes(folder: string, version: string) {
  cpSync(join(__dirname, '../charts/notes'), folder, { recursive: true });
  const edit = (path: string, from: string, to: string) =>
    writeFileSync(join(folder, path), readFileSync(join(folder, path), 'utf8').replace(from, to));
  edit('Chart.yaml', '1.0.0', version);
  if (version !== '1.0.0') edit('crds/note.yaml', 'text: { type: string }', '$&, author: { type: string }');
  return folder;
}

function pack(version: string, file: string) {
  const cwd = join(lab.paths.stateDir, `notes-${version}`);
  copyNotes(join(cwd, 'notes'), version);
  create({ gzip: true, sync: true, cwd, file }, ['notes']);
  return readFileSync(file);
}

/** Publishes the versions in the mirror of `REPOSITORY`, whose index links to them on the original site. */
export function publishNotes(versions: string[]) {
  const folder = join(lab.paths.mirror, new URL(REPOSITORY).host);
  mkdirSync(folder, { recursive: true });
  const notes = versions.map((version) => {
    pack(version, join(folder, `notes-${version}.tgz`));
    return { name: 'notes', version, urls: [`${REPOSITORY}/notes-${version}.tgz`] };
  });
  writeFileSync(join(folder, 'index.yaml'), stringify({ apiVersion: 'v1', entries: { notes } }));
}

/** Pushes the chart to the lab's registry, as `helm push` does. */
export async function pushNotes(project: string, version: string) {
  const config = join(lab.paths.stateDir, 'notes.curlrc');
  writeFileSync(config, `user = "${lab.REGISTRY_USER}:${lab.readSecrets().registryPassword}"`, { mode: 0o600 });
  const curl = async (args: string[], input?: Buffer | string) =>
    (await lab.exec(['curl', '-fsS', '--cacert', lab.paths.caFile, '--config', config, ...args], { input })).stdout;
  const put = (url: string, type: string, body: Buffer | string) =>
    curl(['-X', 'PUT', '-H', `Content-Type: ${type}`, '--data-binary', '@-', url], body);
  const root = `https://${lab.REGISTRY}/v2/${project}/notes`;
  async function upload(mediaType: string, bytes: Buffer) {
    const digest = `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
    const [, location] = /^location: (\S+)/im.exec(await curl(['-i', '-X', 'POST', `${root}/blobs/uploads/`]));
    await put(`${location}&digest=${digest}`, 'application/octet-stream', bytes);
    return { mediaType: `application/vnd.cncf.helm.${mediaType}`, digest, size: bytes.length };
  }
  const manifest = {
    schemaVersion: 2,
    config: await upload('config.v1+json', Buffer.from(JSON.stringify({ name: 'notes', version }))),
    layers: [await upload('chart.content.v1.tar+gzip', pack(version, join(lab.paths.stateDir, 'notes.tgz')))],
  };
  await put(`${root}/manifests/${version}`, 'application/vnd.oci.image.manifest.v1+json', JSON.stringify(manifest));
}
