import { readFileSync, statSync } from 'node:fs';
import { z } from 'zod';
import { addressToNumber, numberToAddress } from '../../../lib/net';
import { MAX_VM_ID, vmId } from '../../../lib/proxmox/settings';
import { address, durationSeconds, existingFile, matching, parsed } from '../../../lib/schema/fields';
import { collisions, type Allocation, type Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import type { Network } from '../network/settings';

const MAX_FILE_BYTES = 2 ** 20;

/**
 * A string that is kept exactly as typed. The config reader trims plain strings and converts numbers to them, but skips
 * lazy schemas.
 */
const verbatim = (pattern: RegExp, remedy: string): z.ZodLazy<z.ZodString> =>
  z.lazy(() => z.string(remedy).regex(pattern, remedy));

const text = verbatim(/^[^\0]*$/, 'must be text; put it in quotes, or after a |');

const fileSchema = z.object({
  /** The file is written to this absolute path in the guest. */
  path: parsed(
    (path) => /^(?:\/(?!\.\.?(?:\/|$))[^/\p{Cc}]+)+$/u.exec(path)?.[0],
    "a file's absolute path, such as /etc/motd",
  ),
  /** The file gets this text. */
  content: text.optional(),
  /** The file is copied from this path in the Pulumi project. Set either this or `content`. */
  source: existingFile.optional(),
  /** The file gets these permissions. Write the octal digits in quotes, because YAML reads a bare 0644 as 420. */
  mode: verbatim(/^\s*[0-7]{3,4}\s*$/, 'must be octal digits in quotes, such as "0644"').default('0644'),
});

/**
 * Builds a thick template on each host, with your files, packages and commands. An edit rebuilds the templates and
 * leaves existing nodes alone.
 */
export const customizeSchema = z.object({
  /**
   * The first host's builder VM uses this address, which must be free and in the nodes' subnet. Each further host uses
   * the next address.
   */
  firstAddress: address,
  /** The first host's thick template gets this VMID. Each further host uses the next VMID. */
  firstVmId: vmId,
  /** These files are written first, and are owned by root. Together they may be up to 1 MiB. */
  files: z.array(fileSchema).default([]),
  /**
   * These apt packages are installed, each given as `name` or `name=version`. They may come from an apt source that
   * `files` adds.
   */
  packages: z
    .array(matching(/^[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[\w.+~:*-]+)?$/, 'one apt package for each entry'))
    .default([]),
  /** These commands run in order after the files and packages, as root, each with `bash -e -o pipefail`. */
  commands: z.array(text).default([]),
  /** Installs `qemu-guest-agent`, and enables the guest agent on VMs that are cloned afterwards. */
  guestAgent: z.boolean().default(false),
  /**
   * Adds the binaries and images of the cluster's release to the template, so that a new node downloads nothing. It
   * works only with EKS Distro.
   */
  preload: z.boolean().default(false),
  /** `preload` also adds these container images. List Cilium's images here, since they are not part of the release. */
  images: z
    .array(matching(/^[a-z0-9][\w.:/@-]{0,500}$/i, 'one image for each entry, such as quay.io/cilium/cilium:v1.20.0'))
    .default([]),
  /** The files, packages and commands must together finish within this time. */
  timeout: durationSeconds.prefault('30m'),
});

export type Customize = z.output<typeof customizeSchema>;

export const builderAddress = ({ firstAddress }: Customize, index: number): string =>
  numberToAddress(addressToNumber(firstAddress) + index);

export const builderAddresses = (customize: Customize, hosts: readonly string[], path: string): Allocation[] =>
  hosts.map((host, i) => ({ value: builderAddress(customize, i), holder: `the builder on ${host}`, path }));

export const thinVmIds = (firstVmId: number, hosts: readonly string[], path: string): Allocation[] =>
  hosts.map((host, i) => ({ value: firstVmId + i, holder: `the template on ${host}`, path }));

export const thickVmIds = ({ firstVmId }: Customize, hosts: readonly string[], path: string): Allocation[] =>
  hosts.map((host, i) => ({ value: firstVmId + i, holder: `the thick template on ${host}`, path }));

export function* fileProblems({ files }: Customize): Iterable<Problem> {
  let bytes = 0;
  for (const [i, { content, source }] of files.entries()) {
    if (content !== undefined && source) yield { path: `files[${i}]`, message: 'has content and source; keep one' };
    bytes += source ? statSync(projectPath(source)).size : Buffer.byteLength(content ?? '');
  }
  if (bytes > MAX_FILE_BYTES) {
    yield {
      path: 'files',
      message: `hold ${bytes} bytes, and the limit is 1MiB; let a command download the large ones`,
    };
  }
  yield* collisions(
    'the path',
    files.map(({ path }, i) => ({ value: path, holder: `file ${i}`, path: `files[${i}].path` })),
  );
}

export function* builderProblems(
  customize: Customize,
  hosts: readonly string[],
  { subnet }: Network,
): Iterable<Problem> {
  if (customize.firstVmId + hosts.length - 1 > MAX_VM_ID) {
    yield { path: 'firstVmId', message: `leaves no VMID for every host; the highest is ${MAX_VM_ID}` };
  }
  const outside = builderAddresses(customize, hosts, 'firstAddress').find(({ value }) => !subnet.hasHost(`${value}`));
  if (outside) {
    const message = `${outside.holder} would get ${outside.value}, which is not a host address of ${subnet.toString()}; choose a free range there`;
    yield { path: outside.path, message };
  }
}

export const packagesOf = ({ packages, guestAgent }: Customize): string[] =>
  [...new Set([...packages, ...(guestAgent ? ['qemu-guest-agent'] : [])])].sort();

/** Returns the files, packages and commands as the variables of scripts/customize.sh. */
export function contentOf(customize: Customize): Record<string, string[]> {
  const { files, commands } = customize;
  const lineFeeds = (input: string): string => input.replaceAll('\r\n', '\n');
  const bytesOf = ({ source, content = '' }: Customize['files'][number]): Buffer =>
    source ? readFileSync(projectPath(source)) : Buffer.from(lineFeeds(content));
  return {
    FILE_PATHS: files.map(({ path }) => path),
    FILE_MODES: files.map(({ mode }) => mode.trim().padStart(4, '0')),
    FILE_BYTES: files.map((file) => bytesOf(file).toString('base64')),
    PACKAGES: packagesOf(customize),
    COMMANDS: commands.map(lineFeeds),
  };
}
