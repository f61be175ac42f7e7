import { readFileSync, statSync } from 'node:fs';
import { z } from 'zod';
import { addressToNumber, numberToAddress } from '../../../lib/net';
import { MAX_VM_ID, vmId } from '../../../lib/proxmox/settings';
import { address, durationSeconds, existingFile, matching, parsed } from '../../../lib/schema/fields';
import { collisions, type Allocation, type Problem } from '../../../lib/schema/problems';
import { projectPath } from '../../../lib/schema/project';
import type { Network } from '../network/settings';

const MAX_FILE_BYTES = 2 ** 20;

/** Lazy, so that it is read as it is: a plain string would be trimmed, and a number taken for one. */
const verbatim = (pattern: RegExp, remedy: string): z.ZodLazy<z.ZodString> =>
  z.lazy(() => z.string(remedy).regex(pattern, remedy));

const text = verbatim(/^[^\0]*$/, 'must be text; put it in quotes, or after a |');

const fileSchema = z.object({
  /** The file's absolute path in the guest. */
  path: parsed(
    (path) => /^(?:\/(?!\.\.?(?:\/|$))[^/\p{Cc}]+)+$/u.exec(path)?.[0],
    "a file's absolute path, such as /etc/motd",
  ),
  /** Its text. */
  content: text.optional(),
  /** A file of the Pulumi project, in place of `content`. */
  source: existingFile.optional(),
  /** As chmod takes it, in quotes: YAML reads a bare 0644 as 420. */
  mode: verbatim(/^\s*[0-7]{3,4}\s*$/, 'must be octal digits in quotes, such as "0644"').default('0644'),
});

/** A change of the content builds the templates anew, and touches no node. */
export const customizeSchema = z.object({
  /** The first host's builder, free and in the nodes' subnet. Each further host takes the next. */
  firstAddress: address,
  /** The first host's thick template. Each further host takes the next. */
  firstVmId: vmId,
  /** Written first, and owned by root. At most 1 MiB in all. */
  files: z.array(fileSchema).default([]),
  /** apt packages, as `name` or `name=version`. They may come from a source that `files` adds. */
  packages: z
    .array(matching(/^[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?(=[\w.+~:*-]+)?$/, 'one apt package for each entry'))
    .default([]),
  /** Run after the files and packages, in order, as root, each by `bash -e -o pipefail`. */
  commands: z.array(text).default([]),
  /** Installs `qemu-guest-agent`, and gives new clones its channel. */
  guestAgent: z.boolean().default(false),
  /** Then adds the binaries and images of the cluster's release, so that a node downloads nothing. EKS Distro only. */
  preload: z.boolean().default(false),
  /** Further container images for `preload`. List Cilium's here: they are not in the release. */
  images: z
    .array(matching(/^[a-z0-9][\w.:/@-]{0,500}$/i, 'one image for each entry, such as quay.io/cilium/cilium:v1.20.0'))
    .default([]),
  /** For the files, packages and commands together. */
  timeout: durationSeconds.prefault('30m'),
});

export type Customize = z.output<typeof customizeSchema>;

export const builderAddress = ({ firstAddress }: Customize, index: number): string =>
  numberToAddress(addressToNumber(firstAddress) + index);

export const builderAddresses = (customize: Customize, hosts: readonly string[], path: string): Allocation[] =>
  hosts.map((host, i) => ({ value: builderAddress(customize, i), holder: `the builder on ${host}`, path }));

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

/** What the image gets, as the script takes it. */
export function contentOf(customize: Customize): Record<string, string[]> {
  const { files, commands } = customize;
  const lineFeeds = (typed: string): string => typed.replaceAll('\r\n', '\n');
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
