import { existsSync } from 'node:fs';
import { z } from 'zod';
import { dnsLabel, durationSeconds, lowerCase, matching, oneLine, parsed, url } from '../../../lib/schema/fields';
import { projectPath } from '../../../lib/schema/project';

const existing = (path: string): string | undefined => (path && existsSync(projectPath(path)) ? path : undefined);
const EXISTING = 'the path of a file or a folder that exists, relative to the Pulumi project';

// Never echoed, since people paste the YAML itself.
const source = parsed(existing, EXISTING, false);

export const isUrl = (text: string): boolean => /^https?:\/\//i.test(text);

// A rule refuses a URL without its checksum, and says how to get that.
const manifestPath = parsed((text) => (isUrl(text) ? text : existing(text)), `${EXISTING}, or url and sha256`, false);

const manifestUrl = z.object({
  /** The URL of a YAML or JSON file. It is downloaded through `mirrors.artifacts`. */
  url: url(),
  /** The SHA-256 checksum of the file, which a URL must have. */
  sha256: parsed(
    (text) => /^(?:sha256:)?([0-9a-f]{64})(?:\s|$)/.exec(text.toLowerCase())?.[1],
    'the 64 hexadecimal digits that `curl -fsSL URL | sha256sum` prints',
  ).optional(),
});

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
  /** The path of a file, a plain folder or a kustomize folder to apply. */
  file: source.optional(),
  /** One Kubernetes object to apply, written inline. Set either this or `file`. */
  object: z.record(z.string(), z.unknown()).optional(),
  /** A condition that each of the objects must reach after a change, such as `Ready` or `Degraded=False`. */
  waitFor: condition.optional(),
  /** How long to wait for `waitFor`, and for the objects to be deleted. @default the operator's `timeout` */
  timeout: durationSeconds.optional(),
});

export const operatorSchema = z.object({
  /**
   * The operator's manifest: the path of a file, a plain folder or a kustomize folder, a `url` with its `sha256`, or a
   * list of these. An object that you remove from the manifest is deleted from the cluster.
   */
  manifest: z.union([manifestPath, manifestUrl, z.array(z.union([manifestPath, manifestUrl]))]),
  /**
   * The namespace for the objects that name none, like `kubectl apply --namespace`. It is created if it doesn't exist.
   * A change deletes those objects and creates them again, so it needs your consent. @default default
   */
  namespace: dnsLabel.optional(),
  /**
   * Images that replace those in the manifest, by container name. Write `WORKLOAD/CONTAINER` where two containers of
   * one name need different images. A change restarts the operator's manager.
   * @default the images in the manifest
   */
  images: z.record(lowerCase(/^([a-z0-9.-]+\/)?[a-z0-9-]+$/, "a container's name"), image).default({}),
  /** The login for pulling the operator's images from one private registry. */
  login: z
    .object({
      /** The registry as the image references spell it, such as `harbor.example.net:5000`. */
      registry: parsed(
        (text) => /^(?:https?:\/\/)?([a-z0-9][a-z0-9.-]*(?::\d+)?)\/?$/.exec(text.toLowerCase())?.[1],
        'the first part of the image, such as harbor.example.net:5000',
        false,
      ),
      /** The user name for the registry. Put the password in the secret `operatorPasswords`. */
      username: oneLine,
    })
    .optional(),
  /**
   * Custom resources for the operator to manage. They are applied once its manager is ready, and deleted while it still
   * runs. A plain path is short for `file: PATH`.
   */
  resources: z.array(z.union([source, resourceSchema])).default([]),
  /**
   * Whether removing the operator also deletes its CRDs. That deletes every object of those kinds, whoever created it.
   */
  deleteCrds: z.boolean().default(false),
  /** The time limit for each wait, such as the wait for the manager to be ready. */
  timeout: durationSeconds.prefault('5m'),
});

/** API groups that something in `dependsOn` installs, so that a preview does not miss them. */
export const providedGroups = z.array(matching(/^[a-z0-9.-]+$/, 'an API group such as cert-manager.io')).default([]);

/**
 * The cluster-scoped kinds among those that something else installs, such as `ClusterIssuer.cert-manager.io`. Their
 * objects don't get `namespace`. Where a kind is missing here, the API server drops the namespace.
 */
export const clusterScopedKinds = z.array(matching(/^[\w-]+\.[a-z0-9.-]+$/, 'a kind and its API group')).default([]);

export type OperatorSettings = z.output<typeof operatorSchema>;
