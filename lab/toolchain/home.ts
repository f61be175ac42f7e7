import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { cacheDir, projectDir } from '../paths';

/** The PULUMI_HOME outside the lab. It keeps stand-ins out of the user's own, and its launchers name this checkout. */
export const checkoutsPulumiHome: string = join(
  cacheDir,
  `pulumi-home-${createHash('sha256').update(projectDir).digest('hex').slice(0, 12)}`,
);
