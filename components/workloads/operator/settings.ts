import { existsSync } from 'node:fs';
import { z } from 'zod';
import { durationSeconds, lowerCase, matching, oneLine, parsed } from '../../../lib/schema/fields';
import { projectPath } from '../../../lib/schema/project';

// Never echoed, since people paste the YAML itself.
const source = parsed(
  (path) => (path && existsSync(projectPath(path)) ? path : undefined),
  'the path of a YAML file or a kustomize folder that exists, relative to the Pulumi project',
  false,
);

const image = parsed(
  (text) =>
    /^([\w.-]+:\d+\/)?[a-z0-9][\w.-]*(\/[a-z0-9][a-z0-9._-]*)*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$/i.exec(
      text,
    )?.[0],
  'an image with no https:// or password, such as harbor.example.net/team/guestbook:v1',
  false,
);

export interface Condition {
  readonly type: string;
  readonly status: string;
}

const condition = parsed((text): Condition | undefined => {
  const [, type, status = 'true'] = /^(?:condition\s*=\s*)?([\w./-]+)(?:\s*=\s*(true|false))?$/i.exec(text) ?? [];
  return type ? { type, status: status.toLowerCase() === 'true' ? 'True' : 'False' } : undefined;
}, "a condition's type, such as Ready or Degraded=False");

const resourceSchema = z.object({
  /** A YAML file or a kustomize folder. */
  file: source.optional(),
  /** One object, in place of `file`. */
  object: z.record(z.string(), z.unknown()).optional(),
  /** A condition, such as `Ready` or `Degraded=False`, that each of the objects must reach after a change. */
  waitFor: condition.optional(),
  /** How long that may take, and how long the delete may. @default the operator's */
  timeout: durationSeconds.optional(),
});

export const operatorSchema = z.object({
  /**
   * The file from `make build-installer`, or a kustomize folder such as `config/default`. An object that leaves it is
   * deleted.
   */
  manifest: source,
  /**
   * Images by `CONTAINER`, or by `WORKLOAD/CONTAINER` where two differ. A change rolls the manager.
   * @default the manifest's
   */
  images: z.record(lowerCase(/^([a-z0-9.-]+\/)?[a-z0-9-]+$/, "a container's name"), image).default({}),
  /** For the images from one private registry. */
  login: z
    .object({
      /** The first part of those images, such as `harbor.example.net:5000`. */
      registry: parsed(
        (text) => /^(?:https?:\/\/)?([a-z0-9][a-z0-9.-]*(?::\d+)?)\/?$/.exec(text.toLowerCase())?.[1],
        'the first part of the image, such as harbor.example.net:5000',
        false,
      ),
      /** Its password is in the secret `operatorPasswords`. */
      username: oneLine,
    })
    .optional(),
  /** Custom resources: applied when the manager is ready, and deleted while it still runs. A bare path is a `file`. */
  resources: z.array(z.union([source, resourceSchema])).default([]),
  /** Whether the CRDs go with the operator, and so every object of their kinds, whoever made it. */
  deleteCrds: z.boolean().default(false),
  /** For each wait. */
  timeout: durationSeconds.prefault('5m'),
});

/** API groups that something in `dependsOn` installs, so that a preview does not miss them. */
export const providedGroups = z.array(matching(/^[a-z0-9.-]+$/, 'an API group such as cert-manager.io')).default([]);

export type OperatorSettings = z.output<typeof operatorSchema>;
