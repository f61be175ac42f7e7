// A manifest decides which resources exist, so it is read before any is declared. The checks and a component's
// constructor can't await, and so a child process does the download.
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import execa from 'execa';
import { mirrored, type Source } from '../../../lib/mirrors/download';
import { redact } from '../../../lib/redact';
import { failure, type LoadResult, parseObjects } from './parse';
import { MAX_BYTES, notEmpty, TOO_LARGE } from './source';

const SECONDS = 30;

export interface RemoteFile {
  readonly url: string;
  readonly sha256: string;
}

export interface RemoteResult extends LoadResult {
  /** Why the file could not be downloaded. The stack file is not at fault, so this is not among the errors. */
  readonly unavailable?: string;
}

const sha256Of = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

const cachePath = (sha256: string): string =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'proxmox-eksd', 'manifests', sha256);

/** Takes the file from this machine's cache, or else downloads it. */
export function loadRemote({ url: original, sha256 }: RemoteFile, { mirror, ca }: Source): RemoteResult {
  const cached = readCache(sha256);
  if (cached) return notEmpty(parseObjects(cached));

  const url = mirrored(original, mirror);
  // A query may hold a token.
  const shown = url.replace(/[?#].*/, '');
  const result = execa.sync(process.execPath, [join(__dirname, 'scripts/download.js')], {
    input: JSON.stringify({ url, ca }),
    timeout: SECONDS * 1000,
    maxBuffer: MAX_BYTES,
    encoding: null,
    stripFinalNewline: false,
    reject: false,
  });
  if ((result as { code?: string }).code === 'ENOBUFS') return failure(TOO_LARGE);
  if (result.failed) {
    const printed = redact(result.stderr.toString().trim().split('\n').at(-1) ?? '');
    const cause = result.timedOut ? `it took over ${SECONDS} s` : printed || 'it was interrupted';
    return { objects: [], errors: [], unavailable: `can't be downloaded from ${shown} (${cause})` };
  }

  const found = sha256Of(result.stdout);
  if (found !== sha256) {
    if (/^\s*<(!doctype|html)/i.test(result.stdout.toString('utf8', 0, 200))) {
      return failure(`gets a web page from ${shown}; use the URL of the raw file`);
    }
    return failure(`has another sha256 than the file at ${shown}; if you trust that file, set sha256 to ${found}`);
  }
  writeCache(sha256, result.stdout);
  return notEmpty(parseObjects(result.stdout));
}

/** The checksum also catches a file that another run is still writing. */
function readCache(sha256: string): Buffer | undefined {
  try {
    const bytes = readFileSync(cachePath(sha256));
    return sha256Of(bytes) === sha256 ? bytes : undefined;
  } catch {
    return undefined;
  }
}

function writeCache(sha256: string, bytes: Buffer): void {
  try {
    mkdirSync(dirname(cachePath(sha256)), { recursive: true });
    writeFileSync(cachePath(sha256), bytes, { mode: 0o600 });
  } catch {
    // With a read-only home folder, every run downloads the file.
  }
}
