import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { cacheDir, projectDir } from '../paths';

/**
 * The PULUMI_HOME for runs outside the lab. It keeps the stand-ins out of the user's own, and its launchers point at
 * this checkout.
 */
export const checkoutsPulumiHome: string = join(
  cacheDir,
  `pulumi-home-${createHash('sha256').update(projectDir).digest('hex').slice(0, 12)}`,
);
